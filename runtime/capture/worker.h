#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>

namespace autoprof {

/// Runs jobs in order on a thread of its own, which exists only while there is work: an idle thread
/// would keep alive a process whose main thread called pthread_exit. Never destroyed.
class Worker {
 public:
  explicit Worker(const char* threadName) : threadName_(threadName) {}

  /// The job runs in a RuntimeScope, and is destroyed there.
  void post(std::function<void()> job);
  /// Returns at once on a worker's own thread, which would wait for itself.
  void waitUntilIdle();

  static bool isWorkerThread();

 private:
  void run();

  const char* threadName_;
  std::mutex mutex_;
  std::condition_variable idle_;
  std::deque<std::function<void()>> jobs_;
  bool running_ = false;
};

}  // namespace autoprof
