// The hot path for allocations. Each thread has a queue of its own, which the ledger empties.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "format/memory_records.h"
#include "log/clock.h"
#include "log/scope.h"
#include "log/stack_table.h"

namespace autoprof {

enum class MemoryOp : uint8_t {
  Allocate,
  Free,
  AllocateInPool,  ///< in a pool of the program's, which may lie inside an allocation
  FreeInPool,
  AddSegment,
  RemoveSegment,
  AllocateAsync,    ///< from a pool of the driver's; `Free` ends it
  SetReserved,      ///< address: one of the driver's pools; size: what it has reserved
  CacheTotals,      ///< address: what a cache has allocated; size: reserved. A block may follow.
  AllocateInCache,  ///< in a pool that does not report its segments
  FreeInCache,      ///< with the block's size
  BeginStep,        ///< address: its key; size: its id
  EndStep,          ///< size: its id
  Context,          ///< address: the stream; size: the thread. Holds for the entries after it.
};

struct MemoryEntry {
  Ticks time;
  uint64_t address;
  uint64_t size : 48;
  MemoryOp op : 8;
  Space space : 8;
  StackId ranges;
  StackId native;
};

/// A ring with one writer and one reader. It belongs to a lane, and so outlives its threads.
struct MemoryQueue {
  static constexpr uint64_t kCapacity = 16384;

  MemoryEntry& at(uint64_t position) { return entries[position % kCapacity]; }

  // The writer's side.
  alignas(64) std::atomic<uint64_t> written{0};
  uint64_t writeLimit = 0;  ///< from `read`, so that the reader's cache line is seldom touched
  uint64_t writerStream = 0;
  uint32_t writerThread = 0;
  StackCache ranges;
  StackCache native;

  // The reader's side.
  alignas(64) std::atomic<uint64_t> read{0};
  uint64_t readerStream = 0;
  uint32_t readerThread = 0;
  MemoryQueue* next = nullptr;

  alignas(64) std::array<MemoryEntry, kCapacity> entries;
};

/// A change to some memory, as a source sees it.
struct MemoryChange {
  MemoryOp op = MemoryOp::Allocate;
  Space space = kHostSpace;
  uint64_t address = 0;
  uint64_t size = 0;
  uint64_t stream = 0;
  /// For a free that is known to have happened only afterwards: `orderedNow` from before it.
  Ticks time = 0;
};

/// Call once, before the functions below. A thread whose queue is full calls `emptyQueues`.
void startMemoryQueues(void (*emptyQueues)());
/// Whether allocations carry native stacks, once the unwinder is loaded.
extern std::atomic<bool> wantsNativeStacks;
void resetQueuesInChild();

/// Report an allocation after it is made and a free before, so that an address that goes from one
/// thread to another is seen in order. Both need one RuntimeScope.
void recordMemory(const MemoryChange& change);
/// A block as this thread would allocate it now, without its step.
MemoryBlock describeRequest(Space space, uint64_t size);

/// The owner of what a cache had allocated before tracking began.
StackId stackOfOlderBlocks();

/// A time that is not read ahead of the loads before it.
inline Ticks orderedNow() {
#if defined(__x86_64__)
  __builtin_ia32_lfence();
#elif defined(__aarch64__)
  asm volatile("isb" ::: "memory");
#endif
  return now();
}

/// The hot path for the heap, outside any RuntimeScope. `op` is Allocate or Free. If it returns
/// false, use `recordMemory`.
[[gnu::always_inline]] inline bool tryRecordHeap(MemoryOp op, const void* block, size_t size) {
  Lane* lane = threadState.lane;
  if (!lane || !lane->memoryQueue || threadState.busyBelow != 0 || threadState.muted) return false;
  const HotPathScope scope;
  MemoryQueue& queue = *lane->memoryQueue;
  const uint64_t position = queue.written.load(std::memory_order_relaxed);
  if (position >= queue.writeLimit || queue.writerThread != lane->threadId ||
      queue.writerStream != 0 || !cycleCounterIsSafe) {
    return false;
  }
  std::optional<StackId> ranges = 0;
  if (op == MemoryOp::Allocate) {
    if (lane->pushedCount > 0 || wantsNativeStacks.load(std::memory_order_relaxed)) return false;
    ranges = queue.ranges.find(&lane->openSites[1], std::min(lane->depth, Lane::kNamedDepth));
    if (!ranges) return false;
  }
  // The reader's core has had this part of the ring since the last time round.
  __builtin_prefetch(&queue.at(position + 16), 1);
  const Ticks time = op == MemoryOp::Allocate ? now() : orderedNow();
  queue.at(position) = {time, reinterpret_cast<uint64_t>(block), size, op, kHostSpace, *ranges, 0};
  queue.written.store(position + 1, std::memory_order_release);
  return true;
}

MemoryQueue* firstMemoryQueue();

}  // namespace autoprof
