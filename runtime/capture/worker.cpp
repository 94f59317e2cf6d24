#include "capture/worker.h"

#include <stdexcept>
#include <utility>

#include "record/scope.h"
#include "support/threads.h"

namespace autoprof {
namespace {

thread_local bool onWorkerThread = false;

}  // namespace

void Worker::post(std::function<void()> job) {
  const std::lock_guard lock(mutex_);
  jobs_.push_back(std::move(job));
  if (running_) return;
  if (!startBackgroundThread(threadName_, Urgency::Batch, [this] { run(); })) {
    throw std::runtime_error("cannot start a thread to save the trace");
  }
  running_ = true;
}

void Worker::run() {
  muteThisThread();
  onWorkerThread = true;

  std::unique_lock lock(mutex_);
  while (!jobs_.empty()) {
    std::function<void()> job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    guarded([&] { std::exchange(job, nullptr)(); });
    lock.lock();
  }
  running_ = false;
  // If this is the process's last thread, it goes on to run the exit handlers.
  onWorkerThread = false;
  idle_.notify_all();
}

void Worker::waitUntilIdle() {
  if (isWorkerThread()) return;
  std::unique_lock lock(mutex_);
  idle_.wait(lock, [this] { return !running_; });
}

bool Worker::isWorkerThread() {
  return onWorkerThread;
}

}  // namespace autoprof
