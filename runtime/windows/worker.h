#pragma once

#include <deque>
#include <functional>

#include "support/mutex.h"
#include "system/futex.h"

namespace autoprof {

/// Runs jobs in order on a thread of its own, which exists only while there is work: an idle thread
/// would keep alive a process whose main thread called pthread_exit. Never destroyed.
class Worker {
 public:
  explicit Worker(const char* threadName) : threadName_(threadName) {}

  /// The job runs in a RuntimeScope, and is destroyed there. If no thread can be started, it waits
  /// for the next `post`, or for one of the calls below.
  void post(std::function<void()> job);
  /// Does the work on this thread if there is no other to do it.
  void runIfStranded();
  /// Returns at once inside a job, which would wait for itself.
  void waitUntilIdle();

  static bool isInJob();
  /// Async-signal-safe.
  bool isBusy() const { return isRunning_ != 0; }

 private:
  void run();

  const char* threadName_;
  Mutex mutex_;
  std::deque<std::function<void()>> jobs_;
  Futex isRunning_{0};
};

}  // namespace autoprof
