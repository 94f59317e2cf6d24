#include "capture/lifecycle.h"

#include <pthread.h>

#include <cstdlib>

#include "capture/profiler.h"
#include "record/lane.h"
#include "record/scope.h"
#include "support/log.h"

namespace autoprof {
namespace {

void finish() {
  guarded([] {
    if (interruptedLockHolder()) {
      printText(
          "autoprof: a signal handler called exit in the middle of autoprof's own work, so "
          "open windows are not saved\n");
    } else {
      Profiler::get().finishAtExit();
    }
  });
}

// A fork from a signal handler that interrupted the runtime cannot take its locks.
thread_local bool lockedForFork = false;

void beforeFork() {
  guarded([] {
    lockedForFork = !interruptedLockHolder();
    if (!lockedForFork) return;
    // Stays busy until after the fork, so that other handlers' ranges do not wait for these locks.
    ++threadState.busy;
    Profiler::get().lockForFork();
  });
}

template <bool InChild>
void afterFork() {
  if (!lockedForFork) return;
  guarded([] { Profiler::get().unlockAfterFork(InChild); });
  --threadState.busy;
}

[[gnu::constructor]] void start() {
  guarded([] {
    Profiler::get();
    pthread_atfork(beforeFork, afterFork<false>, afterFork<true>);
    finishBeforeCurrentStaticsDie();
  });
}

}  // namespace

void finishBeforeCurrentStaticsDie() {
  std::atexit(finish);
}

}  // namespace autoprof
