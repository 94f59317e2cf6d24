#include "sources/memory/bookkeeper.h"

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include "log/scope.h"
#include "system/abandon.h"
#include "system/freezable_mutex.h"
#include "system/process.h"
#include "system/threads.h"

namespace autoprof::memory {
namespace {

using namespace std::chrono_literals;

constexpr uint64_t kLookAhead = 16;

}  // namespace

void Bookkeeper::atThisMoment(Task task) {
  const std::lock_guard lock(tasksMutex_);
  tasks_.push_back({orderedNow(), std::move(task)});
}

std::unique_lock<Mutex> Bookkeeper::lockLedger() {
  constexpr int kMostNaps = 100;
  std::unique_lock lock(ledgerMutex_);
  for (int naps = 0; isPaused_; ++naps) {
    if (naps == kMostNaps) isPaused_ = false;
    lock.unlock();
    nap();
    lock.lock();
  }
  return lock;
}

uint64_t Bookkeeper::catchUp() {
  const auto lock = lockLedger();
  // An exception leaves it set, as the ledger may be half changed then too.
  isApplying_ = true;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  const uint64_t fullest = applyAll();
  std::atomic_signal_fence(std::memory_order_seq_cst);
  isApplying_ = false;
  return fullest;
}

// An entry may be stamped and not yet published. But whatever an entry depends on was published
// before that entry was stamped, so all up to a time read now can be applied in order.
uint64_t Bookkeeper::applyAll() {
  std::unique_lock tasksLock(tasksMutex_);
  const std::vector<TimedTask> tasks = std::exchange(tasks_, {});
  const Ticks horizon = orderedNow();
  tasksLock.unlock();

  uint64_t fullest = 0;
  cursors_.clear();
  for (MemoryQueue* queue = firstMemoryQueue(); queue; queue = queue->next) {
    const Cursor cursor{queue, queue->read.load(std::memory_order_relaxed),
                        queue->written.load(std::memory_order_acquire)};
    if (cursor.position < cursor.end) cursors_.push_back(cursor);
    fullest = std::max(fullest, cursor.end - cursor.position);
  }
  for (const TimedTask& timed : tasks) {
    applyUpTo(timed.time);
    timed.task(ledger_);
  }
  applyUpTo(horizon);
  appliedUpTo_.store(horizon, std::memory_order_release);
  ledger_.keepReserve();
  return fullest;
}

void Bookkeeper::applyUpTo(Ticks time) {
  const auto isLater = [](const Cursor& a, const Cursor& b) { return a.time() > b.time(); };
  std::make_heap(cursors_.begin(), cursors_.end(), isLater);
  while (!cursors_.empty() && cursors_.front().time() <= time) {
    std::pop_heap(cursors_.begin(), cursors_.end(), isLater);
    Cursor& cursor = cursors_.back();
    MemoryQueue& queue = *cursor.queue;
    const Ticks until = cursors_.size() > 1 ? std::min(time, cursors_.front().time()) : time;
    do {
      // The entries are in the cache of the core that wrote them.
      __builtin_prefetch(&queue.at(cursor.position + 2 * kLookAhead));
      if (ledger_.hasManyBlocks() && cursor.position + kLookAhead < cursor.end) {
        ledger_.expect(queue.at(cursor.position + kLookAhead));
      }
      const MemoryEntry& entry = queue.at(cursor.position);
      if (entry.op == MemoryOp::Context) {
        queue.readerStream = entry.address;
        queue.readerThread = static_cast<uint32_t>(entry.size);
      }
      ledger_.apply(entry, queue.readerThread, queue.readerStream);
    } while (++cursor.position < cursor.end && cursor.time() <= until);
    queue.read.store(cursor.position, std::memory_order_release);

    if (cursor.position == cursor.end) {
      cursors_.pop_back();
    } else {
      std::push_heap(cursors_.begin(), cursors_.end(), isLater);
    }
  }
}

uint64_t Bookkeeper::waitUntilCaughtUp() const {
  // The thread may need a lock of the allocator in which the program has crashed.
  constexpr int kMostNaps = 200;
  const Ticks time = orderedNow();
  for (int naps = 0; appliedUpTo_ < time && threadIsRunning_ && naps < kMostNaps; ++naps) nap();
  uint64_t pending = 0;
  for (MemoryQueue* queue = firstMemoryQueue(); queue && appliedUpTo_ < time; queue = queue->next) {
    const uint64_t read = queue->read;
    pending += queue->written - read;
  }
  return pending;
}

void Bookkeeper::ensureThread() {
  if (threadIsRunning_.load(std::memory_order_relaxed)) return;
  const CriticalSection section;
  if (threadIsRunning_.exchange(true)) return;
  if (!startBackgroundThread("autoprof-memory", Urgency::Batch, [this] { run(); })) {
    threadIsRunning_ = false;
  }
}

// It polls, so that allocating threads make no system call, as often as keeps queues mostly empty.
void Bookkeeper::run() {
  muteThisThread();
  guarded([&] {
    std::chrono::microseconds pause = 100us;
    for (std::chrono::microseconds idle = 0us; idle < 1s;) {
      const uint64_t fullest = catchUp();
      idle = fullest > 0 ? 0us : idle + pause;
      if (idle >= 1s && watches_ > 0 && hostHasAnyThread()) idle = 0us;
      if (fullest > MemoryQueue::kCapacity / 4) {
        pause = 20us;
        continue;
      }
      if (fullest < MemoryQueue::kCapacity / 16) pause = std::min(pause * 2, 5000us);
      std::this_thread::sleep_for(pause);
    }
  });
  threadIsRunning_ = false;
}

void Bookkeeper::pauseForFork() {
  forkingThread_ = currentThreadId();
  isPaused_ = true;
  const std::lock_guard waitForHolder(ledgerMutex_);
}

void Bookkeeper::resumeInParent() {
  isPaused_ = false;
}

void Bookkeeper::resumeInChild() {
  isPaused_ = threadIsRunning_ = false;
  watches_ = 0;
  if (tasksMutex_.resetInChild()) abandonInPlace(tasks_);
  ledgerMutex_.resetInChild();
  if (std::exchange(isApplying_, false)) {
    abandonInPlace(ledger_, history_);
    abandonInPlace(cursors_);
  }
  atThisMoment([old = forkingThread_.load(), now = currentThreadId()](Ledger& ledger) {
    ledger.goOnInChild(old, now);
  });
}

}  // namespace autoprof::memory
