#include "support/mutex.h"

#include <pthread.h>

#include <csignal>
#include <cstdint>
#include <cstring>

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

bool CriticalSection::isEntered() {
  return section.depth > 0;
}

}  // namespace autoprof
