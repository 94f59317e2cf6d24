// A child that is forked during the unwinder's first call does not wait for the lock that it held.
// NO-SANITIZERS: they unwind by themselves, and TSan allows no thread after such a fork
// RUN: %enter && %build -rdynamic %s -o program
// RUN: %clang -shared -fPIC -DUNWINDER %s -o libunwind.so.8
// RUN: %profile LD_LIBRARY_PATH=. ./program
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#ifdef UNWINDER
extern atomic_int isUnwinding, hasForked;

int unw_backtrace(void** frames, int most) {  // NOLINT(readability-identifier-naming)
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  (void)frames, (void)most;
  pthread_mutex_lock(&lock);
  isUnwinding = 1;
  while (!hasForked) usleep(1000);
  pthread_mutex_unlock(&lock);
  return 0;
}
#else
#include <autoprof/autoprof.h>
#include <sys/wait.h>

#include "Inputs/require.h"

atomic_int isUnwinding, hasForked;

static void* takeCapture(void* unused) {
  const autoprof_option options[] = {{"activities", "cpu,mem"}, {"native_stacks", "1"}};
  autoprof_capture* capture = autoprof_capture_begin("request", options, 2);
  autoprof_capture_end(capture);
  autoprof_capture_free(capture);
  return unused;
}

int main(void) {
  pthread_t thread;
  REQUIRE(pthread_create(&thread, NULL, takeCapture, NULL) == 0);
  while (!isUnwinding) usleep(1000);
  const pid_t child = fork();
  hasForked = 1;
  if (child == 0) {
    alarm(20);
    takeCapture(NULL);
    _exit(0);
  }
  int status = 1;
  REQUIRE(waitpid(child, &status, 0) == child && status == 0);
  return pthread_join(thread, NULL);
}
#endif
