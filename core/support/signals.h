#pragma once

#include <pthread.h>

#include <csignal>
#include <ctime>

namespace autoprof {

/// The Boehm collector stops each thread with this signal, and waits until all have taken it. So it
/// is never put off on a thread of the host's, which may need a lock that a stopped thread holds.
constexpr int kCollectorSignal = SIGPWR;

/// Blocks signals on this thread for a scope. Threads started in it inherit the mask.
class BlockedSignals {
 public:
  /// All but the collector's.
  BlockedSignals() {
    sigfillset(&blocked_);
    sigdelset(&blocked_, kCollectorSignal);
    pthread_sigmask(SIG_BLOCK, &blocked_, &previous_);
  }
  explicit BlockedSignals(int signal) {
    sigemptyset(&blocked_);
    sigaddset(&blocked_, signal);
    pthread_sigmask(SIG_BLOCK, &blocked_, &previous_);
  }
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;
  ~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }

  /// Takes away a blocked signal that this thread has just caused.
  void discardPending() const {
    const timespec noWait{};
    sigtimedwait(&blocked_, nullptr, &noWait);
  }

 private:
  sigset_t blocked_{};
  sigset_t previous_{};
};

}  // namespace autoprof
