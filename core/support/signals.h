#pragma once

#include <pthread.h>

#include <csignal>
#include <ctime>

namespace autoprof {

/// Blocks signals on this thread for a scope. Threads started in it inherit the mask.
class BlockedSignals {
 public:
  /// All of them.
  BlockedSignals() {
    sigfillset(&blocked_);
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
