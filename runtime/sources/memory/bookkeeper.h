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

  /// The thread ends by itself after a second with nothing to do.
  void ensureThread();

  /// Gives the system back, while the borrower runs, the memory that is set aside for a snapshot.
  void lendReserve(const std::function<void()>& borrower);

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

  void applyUpTo(Ticks time);
  void setAside(size_t bytes);
  void run();

  std::mutex ledgerMutex_;
  Ledger ledger_;
  std::vector<Cursor> cursors_;
  void* reserve_ = nullptr;
  size_t reserveBytes_ = 0;
  int borrowers_ = 0;

  std::mutex tasksMutex_;
  std::vector<TimedTask> tasks_;
  std::atomic<bool> threadIsRunning_{false};
};

}  // namespace autoprof::memory
