#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <ctime>

#include "support/mutex.h"

namespace autoprof {

/// Sleeps for a millisecond. Safe in a signal handler, and no cancellation point.
inline void nap() {
  const timespec millisecond{0, 1'000'000};
  syscall(SYS_nanosleep, &millisecond, nullptr);
}

/// A mutex that a signal handler, which may not take one, can keep everyone out of.
class FreezableMutex {
 public:
  /// For one handler at a time.
  class Freeze {
   public:
    explicit Freeze(FreezableMutex& mutex) : mutex_(mutex) {
      mutex_.isFrozen_ = true;
      // Not for ever: the holder may be the code that the signal interrupted.
      for (int naps = 0; mutex_.isHeld_ && naps < 200; ++naps) nap();
    }
    Freeze(const Freeze&) = delete;
    Freeze& operator=(const Freeze&) = delete;
    ~Freeze() { mutex_.isFrozen_ = false; }

   private:
    FreezableMutex& mutex_;
  };

  void lock() {
    mutex_.lock();
    for (isHeld_ = true; isFrozen_; isHeld_ = true) {
      isHeld_ = false;
      nap();
    }
  }

  void unlock() {
    isHeld_.store(false, std::memory_order_release);
    mutex_.unlock();
  }

  void resetInChild() {
    isFrozen_ = isHeld_ = false;
    mutex_.resetInChild();
  }

 private:
  Mutex mutex_;
  std::atomic<bool> isHeld_{false};
  std::atomic<bool> isFrozen_{false};
};

}  // namespace autoprof
