// A forked child must not wait in malloc for the loader's lock, which an unwinder takes and which
// another thread of the parent held. The child of a lone thread keeps its native stacks.
// NO-SANITIZERS: their malloc comes before the heap's library
// RUN: %build %s %link-runtime && %profile-heap AUTOPROF_NATIVE_STACKS=1 AUTOPROF_NAME=n %t
// RUN: %show-memory %t.out | FileCheck %s
// CHECK: alloc 123 {{.*}}main > {{.*}}recordInChild()
#include <autoprof/autoprof.h>
#include <link.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <thread>

std::atomic<bool> isHeld, hasForked;

int holdLoaderLock(dl_phdr_info*, size_t, void*) {
  for (isHeld = true; !hasForked;) usleep(100);
  return 1;
}

[[gnu::noinline]] void recordInChild() {
  autoprof_capture* capture = autoprof_capture_begin("child", nullptr, 0);
  free(malloc(123));
  autoprof_capture_end(capture);
  _exit(0);
}

int main() {
  if (fork() == 0) recordInChild();
  wait(nullptr);

  std::thread holder([] {
    free(malloc(1));
    dl_iterate_phdr(holdLoaderLock, nullptr);
  });
  while (!isHeld) usleep(100);
  const pid_t child = fork();
  if (child == 0) {
    free(malloc(1));
    _exit(0);
  }
  hasForked = true;
  holder.join();
  int status = 0;
  for (int waits = 0; waits < 2000; ++waits, usleep(10000)) {
    if (waitpid(child, &status, WNOHANG) == child) return status != 0;
  }
  // The unwinder blocks every other signal.
  kill(child, SIGKILL);
  return 1;
}
