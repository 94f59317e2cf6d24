#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <vector>

#include "sources/memory/ledger.h"
#include "support/mutex.h"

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

  /// The thread ends by itself after a second with nothing to do, unless a Watch is alive.
  void ensureThread();
  /// A signal handler can only wait for the thread, so each window that may be dumped keeps it.
  class Watch {
   public:
    explicit Watch(Bookkeeper& bookkeeper) : bookkeeper_(bookkeeper) { ++bookkeeper_.watches_; }
    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;
    ~Watch() { --bookkeeper_.watches_; }

   private:
    Bookkeeper& bookkeeper_;
  };
  /// Waits a little for the thread to apply all that has happened so far, and returns the number
  /// of entries that it has not. Async-signal-safe.
  uint64_t waitUntilCaughtUp() const;

  /// Keeps the ledger still for a fork, so that the child can go on with it. Threads that need it
  /// wait only a little, as one of the host's fork handlers may be waiting for them.
  void pauseForFork();
  void resumeInParent();
  /// If the ledger was in use after all, the child starts a new one.
  void resumeInChild();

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

  std::unique_lock<Mutex> lockLedger();
  uint64_t applyAll();
  void applyUpTo(Ticks time);
  void run();

  Mutex ledgerMutex_;
  bool isApplying_ = false;
  History history_;
  Ledger ledger_{history_};
  std::vector<Cursor> cursors_;
  std::atomic<bool> isPaused_{false};
  std::atomic<uint32_t> forkingThread_{0};

  Mutex tasksMutex_;
  std::vector<TimedTask> tasks_;
  std::atomic<bool> threadIsRunning_{false};
  std::atomic<int> watches_{0};
  std::atomic<Ticks> appliedUpTo_{0};
};

}  // namespace autoprof::memory
