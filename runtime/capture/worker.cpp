#include "capture/worker.h"

#include <pthread.h>
#include <sched.h>

#include <thread>
#include <utility>

#include "record/scope.h"
#include "support/signals.h"

namespace autoprof {
namespace {

thread_local bool onWorkerThread = false;

/// A batch thread gets its fair share but never takes the core from a step by waking up.
void stepAside() {
  const sched_param noPriority{};
  pthread_setschedparam(pthread_self(), SCHED_BATCH, &noPriority);
  sched_yield();
}

}  // namespace

void Worker::post(std::function<void()> job) {
  const std::lock_guard lock(mutex_);
  jobs_.push_back(std::move(job));
  if (running_) return;
  // The host's signals are for the host's threads.
  const BlockedSignals blocked;
  std::thread([this] { run(); }).detach();
  running_ = true;
}

void Worker::run() {
  muteThisThread();
  onWorkerThread = true;
  stepAside();
  pthread_setname_np(pthread_self(), threadName_);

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
