#include "log/memory_queue.h"

#include <algorithm>
#include <mutex>
#include <new>
#include <utility>

#include "log/arena.h"
#include "log/loss_counts.h"
#include "log/threads.h"
#include "log/unwinder.h"
#include "support/mutex.h"
#include "system/process.h"

namespace autoprof {
namespace {

StackTable* rangeStacks = nullptr;
StackTable* nativeStacks = nullptr;
void (*emptyAllQueues)() = nullptr;
SiteId otherNames = 0;
std::atomic<bool> wantsNativeStacks{false};
std::atomic<MemoryQueue*> queues{nullptr};

// For threads that first allocate when there is no memory left for a queue of their own.
Mutex sharedQueueMutex;
MemoryQueue* sharedQueue = nullptr;

template <class T>
T* mapObject() {
  void* memory = mapMemory(sizeof(T));
  if (!memory) throw std::bad_alloc();
  return new (memory) T;
}

/// Null if memory has run out.
[[gnu::noinline]] MemoryQueue* makeQueue() {
  void* memory = mapMemory(sizeof(MemoryQueue));
  if (!memory) return nullptr;
  auto* queue = new (memory) MemoryQueue;
  queue->next = queues.load();
  while (!queues.compare_exchange_weak(queue->next, queue)) {
  }
  return queue;
}

SiteId idOr(const Site* site, SiteId fallback) {
  if (!site) countLoss(Loss::TooManyNames);
  return site ? site->id : fallback;
}

[[gnu::noinline]] SiteId labelledSite(const Lane& lane, uint32_t depth) {
  const Site& site = siteById(lane.openSites[depth] & ~Lane::kHasLabel);
  return idOr(siteWithLabel(site, lane.openLabels[depth].view()), site.id);
}

StackId rangeStack(const Lane& lane, StackCache& cache) {
  cache.begin();
  uint32_t pushed = 0;
  for (uint32_t depth = 1;; ++depth) {
    for (; pushed < lane.pushedCount && lane.pushed[pushed].depth < depth; ++pushed) {
      cache.add(*rangeStacks,
                idOr(siteForRunTimeName(lane.pushed[pushed].name.view()), otherNames));
    }
    if (depth > std::min(lane.depth, Lane::kNamedDepth)) return cache.id();
    const uint32_t site = lane.openSites[depth];
    cache.add(*rangeStacks, site & Lane::kHasLabel ? labelledSite(lane, depth) : site);
  }
}

[[gnu::always_inline]] inline StackId nativeStack(StackCache& cache) {
  if (!wantsNativeStacks.load(std::memory_order_relaxed)) return 0;
  std::array<void*, StackCache::kDeepest> frames;
  cache.begin();
  for (int left = captureNativeStack(frames.data(), frames.size()); left > 0; --left) {
    cache.add(*nativeStacks, reinterpret_cast<uint64_t>(frames[left - 1]));
  }
  return cache.id();
}

/// For a change and its context.
bool hasRoom(const MemoryQueue& queue) {
  return queue.written.load(std::memory_order_relaxed) + 2 <= queue.writeLimit;
}

bool findsRoom(MemoryQueue& queue) {
  queue.writeLimit = queue.read.load(std::memory_order_acquire) + MemoryQueue::kCapacity;
  return hasRoom(queue);
}

/// It waits only when the ledger's own thread lags behind, or is not running.
[[gnu::noinline]] void makeRoom(MemoryQueue& queue) {
  while (!findsRoom(queue)) emptyAllQueues();
}

constexpr bool makesBlock(MemoryOp op) {
  return op == MemoryOp::Allocate || op == MemoryOp::AllocateInPool || op == MemoryOp::AddSegment ||
         op == MemoryOp::AllocateAsync;
}

[[gnu::always_inline]] inline void append(MemoryQueue& queue, const MemoryChange& change,
                                          uint32_t threadId, StackId ranges, StackId native) {
  if (!hasRoom(queue)) makeRoom(queue);
  uint64_t position = queue.written.load(std::memory_order_relaxed);
  // An address may have just come from the thread that allocated it.
  Ticks time = change.time;
  if (time == 0) time = makesBlock(change.op) ? now() : orderedNow();

  if (queue.writerThread != threadId || queue.writerStream != change.stream) {
    queue.writerThread = threadId;
    queue.writerStream = change.stream;
    queue.at(position++) = {time, change.stream, threadId, MemoryOp::Context, 0, 0, 0};
  }
  queue.at(position) = {time, change.address, change.size, change.op, change.space, ranges, native};
  queue.written.store(position + 1, std::memory_order_release);
}

/// Without a queue's caches, as there may be no memory left to make a queue.
Origin originOn(const Lane& lane) {
  StackCache ranges;
  StackCache native;
  return {rangeStack(lane, ranges), nativeStack(native), 0, 0, lane.threadId};
}

[[gnu::noinline]] void appendToSharedQueue(const Lane& lane, const MemoryChange& change) {
  const Origin origin = makesBlock(change.op) ? originOn(lane) : Origin{};
  const std::lock_guard lock(sharedQueueMutex);
  append(*sharedQueue, change, lane.threadId, origin.ranges, origin.native);
}

}  // namespace

void startMemoryQueues(void (*emptyQueues)()) {
  rangeStacks = mapObject<StackTable>();
  nativeStacks = mapObject<StackTable>();
  emptyAllQueues = emptyQueues;
  otherNames = siteNamed("(other names)").id;
  sharedQueue = makeQueue();
  if (!sharedQueue) throw std::bad_alloc();
}

void setNativeStacks(bool on) {
  wantsNativeStacks = on;
}

void resetQueuesInChild() {
  sharedQueueMutex.resetInChild();
  for (MemoryQueue* queue = queues.load(); queue; queue = queue->next) {
    queue->writerThread = 0;
    queue->ranges.forget();
    queue->native.forget();
  }
}

Ticks orderedNow() {
#if defined(__x86_64__)
  __builtin_ia32_lfence();
#elif defined(__aarch64__)
  asm volatile("isb" ::: "memory");
#endif
  return now();
}

void recordMemory(const MemoryChange& change) {
  const BriefLane brief(change.op == MemoryOp::Free);
  Lane* lane = brief.get();
  if (!lane) return;
  if (!lane->memoryQueue) lane->memoryQueue = makeQueue();
  MemoryQueue* queue = lane->memoryQueue;
  if (!queue) {
    appendToSharedQueue(*lane, change);
    return;
  }
  const bool isNew = makesBlock(change.op);
  const StackId ranges = isNew ? rangeStack(*lane, queue->ranges) : 0;
  const StackId native = isNew ? nativeStack(queue->native) : 0;
  append(*queue, change, lane->threadId, ranges, native);
}

Origin currentOrigin() {
  try {
    const BriefLane brief;
    return brief.get() ? originOn(*brief.get()) : Origin{};
  } catch (const std::bad_alloc&) {
    // A thread for which there is no lane has no open ranges.
    return {0, 0, 0, 0, currentThreadId()};
  }
}

MemoryQueue* firstMemoryQueue() {
  return queues.load();
}

const StackTable& rangeStackTable() {
  return *rangeStacks;
}

const StackTable& nativeStackTable() {
  return *nativeStacks;
}

}  // namespace autoprof
