#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <vector>

#include "sources/memory/ledger.h"

namespace autoprof::memory {

/// Merges the threads' queues into the ledger in time order. A thread of its own does that, so the
/// program's threads share nothing unless they outrun it. Never destroyed.
class Bookkeeper {
 public:
  using Task = std::function<void(Ledger&)>;

  /// Runs the task between the changes before this moment and those after. Never waits for it.
  void atThisMoment(Task task);
  /// Applies all that has happened so far, and returns the largest number of entries in one queue.
  uint64_t catchUp();
  /// Gives up if a fork holds the ledger for long: one of the host's fork handlers may be waiting
  /// for a lock of the caller's.
  bool catchUpUnlessForking();

  /// The thread ends by itself after a second with nothing to do.
  void ensureThread();

  void lockForFork();
  void unlockAfterFork(bool inChild);

 private:
  struct TimedTask {
    Ticks time;
    Task task;
  };
  struct Cursor {
    MemoryQueue* queue;
    uint64_t position;
    uint64_t end;

    Ticks time() const { return queue->at(position).time; }
  };

  uint64_t applyAll();
  void applyUpTo(Ticks time);
  void run();

  std::timed_mutex ledgerMutex_;
  Ledger ledger_;
  std::vector<Cursor> cursors_;
  std::atomic<uint32_t> forkingThread_{0};

  std::mutex tasksMutex_;
  std::vector<TimedTask> tasks_;
  std::atomic<bool> threadIsRunning_{false};
};

}  // namespace autoprof::memory
