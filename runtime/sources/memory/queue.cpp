#include "sources/memory/queue.h"

#include <algorithm>
#include <mutex>
#include <new>
#include <tuple>
#include <utility>

#include "log/arena.h"
#include "log/loss_counts.h"
#include "log/threads.h"
#include "log/unwinder.h"
#include "support/mutex.h"
#include "system/process.h"

namespace autoprof {

std::atomic<bool> wantsNativeStacks{false};

namespace {

void (*emptyAllQueues)() = nullptr;
SiteId otherNames = 0;
StackId olderBlocks = 0;
std::atomic<MemoryQueue*> queues{nullptr};

// For threads that first allocate when there is no memory left for a queue of their own.
Mutex sharedQueueMutex;
MemoryQueue* sharedQueue = nullptr;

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
  StackTable& table = *rangeStacks.load(std::memory_order_relaxed);
  cache.begin();
  uint32_t pushed = 0;
  for (uint32_t depth = 1;; ++depth) {
    for (; pushed < lane.pushedCount && lane.pushed[pushed].depth < depth; ++pushed) {
      cache.add(table, idOr(siteForRunTimeName(lane.pushed[pushed].name.view()), otherNames));
    }
    if (depth > std::min(lane.depth, Lane::kNamedDepth)) return cache.id();
    const uint32_t site = lane.openSites[depth];
    cache.add(table, site & Lane::kHasLabel ? labelledSite(lane, depth) : site);
  }
}

[[gnu::always_inline]] inline StackId nativeStack(StackCache& cache) {
  return wantsNativeStacks.load(std::memory_order_relaxed) ? captureNativeStack(cache) : 0;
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
         op == MemoryOp::AllocateAsync || op == MemoryOp::AllocateInCache;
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
std::pair<StackId, StackId> stacksOf(const Lane& lane) {
  StackCache ranges;
  StackCache native;
  return {rangeStack(lane, ranges), nativeStack(native)};
}

[[gnu::noinline]] void appendToSharedQueue(const Lane& lane, const MemoryChange& change) {
  const auto [ranges, native] =
      makesBlock(change.op) ? stacksOf(lane) : std::pair<StackId, StackId>();
  const std::lock_guard lock(sharedQueueMutex);
  append(*sharedQueue, change, lane.threadId, ranges, native);
}

}  // namespace

void startMemoryQueues(void (*emptyQueues)()) {
  startStackTable(rangeStacks);
  emptyAllQueues = emptyQueues;
  otherNames = siteNamed("(other names)").id;
  olderBlocks = rangeStacks.load()->extend(0, siteNamed("(allocated before tracking)").id);
  sharedQueue = makeQueue();
  if (!sharedQueue) throw std::bad_alloc();
}

void resetQueuesInChild() {
  sharedQueueMutex.resetInChild();
  for (MemoryQueue* queue = queues.load(); queue; queue = queue->next) {
    queue->writerThread = 0;
    queue->ranges.forget();
    queue->native.forget();
  }
}

void recordMemory(const MemoryChange& change) {
  const BriefLane brief(change.op == MemoryOp::Free || change.op == MemoryOp::FreeInCache ||
                        change.op == MemoryOp::CacheTotals);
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

MemoryBlock describeRequest(Space space, uint64_t size) {
  MemoryBlock request{0, size};
  request.space = space;
  request.threadId = currentThreadId();
  try {
    const BriefLane brief;
    if (brief.get()) std::tie(request.ranges, request.native) = stacksOf(*brief.get());
  } catch (const std::bad_alloc&) {
    // A thread for which there is no lane has no open ranges.
    return request;
  }
  return request;
}

StackId stackOfOlderBlocks() {
  return olderBlocks;
}

MemoryQueue* firstMemoryQueue() {
  return queues.load();
}

}  // namespace autoprof
