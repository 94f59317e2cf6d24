#include "windows/worker.h"

#include <utility>

#include "log/scope.h"
#include "support/log.h"
#include "system/threads.h"

namespace autoprof {
namespace {

thread_local bool threadIsInJob = false;

}  // namespace

void Worker::post(std::function<void()> job) {
  const std::lock_guard lock(mutex_);
  jobs_.push_back(std::move(job));
  if (isRunning_) return;
  isRunning_ = startBackgroundThread(threadName_, Urgency::Batch, [this] {
    muteThisThread();
    run();
  });
  if (!isRunning_) {
    sayOnce(
        "cannot start a thread, so windows are saved only when the program waits for them or "
        "exits");
  }
}

void Worker::runIfStranded() {
  {
    const std::lock_guard lock(mutex_);
    if (isRunning_ || jobs_.empty()) return;
    isRunning_ = 1;
  }
  const Muted muted;
  run();
}

void Worker::run() {
  const bool wasInJob = std::exchange(threadIsInJob, true);
  std::unique_lock lock(mutex_);
  while (!jobs_.empty()) {
    std::function<void()> job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    guarded([&] { std::exchange(job, nullptr)(); });
    lock.lock();
  }
  // If this is the process's last thread, it goes on to run the exit handlers.
  threadIsInJob = wasInJob;
  isRunning_ = 0;
  wakeAll(isRunning_);
}

void Worker::waitUntilIdle() {
  if (isInJob()) return;
  runIfStranded();
  while (isRunning_) waitOn(isRunning_, 1);
}

bool Worker::isInJob() {
  return threadIsInJob;
}

}  // namespace autoprof
