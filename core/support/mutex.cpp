#include "support/mutex.h"

#include <pthread.h>

#include <chrono>
#include <csignal>
#include <cstdint>
#include <cstring>

#include "support/signals.h"

namespace autoprof {
namespace {

struct SectionState {
  /// The kernel's part of a sigset_t. A library that is loaded late has little thread-local room.
  uint64_t outerMask;
  int outerCancelState;
  int depth;
};
__thread SectionState section __attribute__((tls_model("initial-exec")));

}  // namespace

void CriticalSection::enter() {
  if (section.depth > 0) {
    ++section.depth;
    return;
  }
  sigset_t deferred;
  sigfillset(&deferred);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS}) {
    sigdelset(&deferred, fault);
  }
  sigdelset(&deferred, kCollectorSignal);
  sigset_t outer{};
  pthread_sigmask(SIG_BLOCK, &deferred, &outer);
  section.depth = 1;
  std::memcpy(&section.outerMask, &outer, sizeof section.outerMask);
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &section.outerCancelState);
}

void CriticalSection::leave() {
  if (section.depth > 1) {
    --section.depth;
    return;
  }
  pthread_setcancelstate(section.outerCancelState, nullptr);
  sigset_t outer{};
  std::memcpy(&outer, &section.outerMask, sizeof section.outerMask);
  section.depth = 0;
  pthread_sigmask(SIG_SETMASK, &outer, nullptr);
}

void Mutex::lock() {
  CriticalSection::enter();
  if (mutex_.try_lock()) return;
  // The holder may be waiting for a thread that a collector has stopped, and the collector for
  // this one to take its signal.
  constexpr std::chrono::milliseconds kLongestDeferral{10};
  while (!mutex_.try_lock_until(std::chrono::system_clock::now() + kLongestDeferral)) {
    CriticalSection::leave();
    CriticalSection::enter();
  }
}

bool CriticalSection::isEntered() {
  return section.depth > 0;
}

}  // namespace autoprof
