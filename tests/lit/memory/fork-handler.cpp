// A fork handler that runs after autoprof's waits for a lock, whose holder allocates more than a
// queue holds. Neither hangs, and no allocation is lost.
// NO-SANITIZERS: their malloc comes before the heap's library
// RUN: %build %s && %profile-heap AUTOPROF_STEPS=0 AUTOPROF_MEM_ENTRIES=1 %t
// RUN: %show-memory %t.out | FileCheck %s --implicit-check-not='live {{.*}}churn'
// CHECK: live 200 step#0 > keep
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <mutex>
#include <thread>

std::mutex mutex;
std::atomic<bool> isLocked, isForking;

void watchForks() {
  const auto unlock = [] { mutex.unlock(); };
  const auto lock = [] {
    isForking = true;
    free(malloc(1));
    mutex.lock();
  };
  pthread_atfork(lock, unlock, unlock);
}

// The handler that is registered first runs last.
[[gnu::section(".preinit_array"), gnu::used]] void (*beforeAllLibraries)() = watchForks;

[[autoprof::range]] void churn() {
  for (int i = 0; i < 100; ++i) free(malloc(8));
}

[[autoprof::range]] void keep() {
  (void)!malloc(1);
}

[[autoprof::step]] void step() {
  std::thread holder([] {
    churn();
    keep();
    const std::lock_guard lock(mutex);
    for (isLocked = true; !isForking;) usleep(100);
    for (int i = 1; i < 200; ++i) {
      churn();
      keep();
    }
  });
  while (!isLocked) usleep(100);
  if (fork() == 0) _exit(0);
  wait(nullptr);
  holder.join();
}

int main() {
  alarm(60);
  step();
}
