#include "record/memory_queue.h"

#include <dlfcn.h>
#include <execinfo.h>

#include <algorithm>
#include <new>

#include "record/arena.h"
#include "record/threads.h"

namespace autoprof {
namespace {

using Unwinder = int (*)(void** frames, int most);

StackTable* rangeStacks = nullptr;
StackTable* nativeStacks = nullptr;
void (*emptyAllQueues)() = nullptr;
std::atomic<Unwinder> unwinder{nullptr};
bool loaderMayBeLocked = false;
std::atomic<MemoryQueue*> queues{nullptr};

template <class T>
T* mapObject() {
  void* memory = mapMemory(sizeof(T));
  if (!memory) throw std::bad_alloc();
  return new (memory) T;
}

/// libunwind caches each frame's rule, which makes it some twenty times as fast as glibc.
Unwinder bestUnwinder() {
  void* library = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
  void* fast = library ? dlsym(library, "unw_backtrace") : nullptr;
  const Unwinder best = fast ? reinterpret_cast<Unwinder>(fast) : backtrace;
  // The first call loads what it needs, which must not happen inside malloc.
  void* frame = nullptr;
  best(&frame, 1);
  return best;
}

MemoryQueue& queueOf(Lane& lane) {
  if (!lane.memoryQueue) {
    auto* queue = mapObject<MemoryQueue>();
    queue->next = queues.load();
    while (!queues.compare_exchange_weak(queue->next, queue)) {
    }
    lane.memoryQueue = queue;
  }
  return *lane.memoryQueue;
}

[[gnu::noinline]] SiteId labelledSite(const Lane& lane, uint32_t depth) {
  const Site& site = siteById(lane.openSites[depth] & ~Lane::kHasLabel);
  return siteWithLabel(site, lane.openLabels[depth].view()).id;
}

StackId rangeStack(const Lane& lane, StackCache& cache) {
  cache.begin();
  uint32_t pushed = 0;
  for (uint32_t depth = 1;; ++depth) {
    for (; pushed < lane.pushedCount && lane.pushed[pushed].depth < depth; ++pushed) {
      cache.add(*rangeStacks, siteNamed(lane.pushed[pushed].name.view()).id);
    }
    if (depth > std::min(lane.depth, Lane::kNamedDepth)) return cache.id();
    const uint32_t site = lane.openSites[depth];
    cache.add(*rangeStacks, site & Lane::kHasLabel ? labelledSite(lane, depth) : site);
  }
}

[[gnu::always_inline]] inline StackId nativeStack(StackCache& cache) {
  const Unwinder unwind = unwinder.load(std::memory_order_relaxed);
  if (!unwind) return 0;
  std::array<void*, StackCache::kDeepest> frames;
  cache.begin();
  for (int left = unwind(frames.data(), frames.size()); left > 0; --left) {
    cache.add(*nativeStacks, reinterpret_cast<uint64_t>(frames[left - 1]));
  }
  return cache.id();
}

/// Only when the ledger's own thread lags behind, or is not running.
[[gnu::noinline]] void makeRoom(MemoryQueue& queue, uint64_t needed) {
  while (true) {
    queue.writeLimit = queue.read.load(std::memory_order_acquire) + MemoryQueue::kCapacity;
    if (needed <= queue.writeLimit) return;
    emptyAllQueues();
  }
}

constexpr bool makesBlock(MemoryOp op) {
  return op == MemoryOp::Allocate || op == MemoryOp::AllocateInPool || op == MemoryOp::AddSegment ||
         op == MemoryOp::AllocateAsync;
}

}  // namespace

void startMemoryQueues(void (*emptyQueues)()) {
  rangeStacks = mapObject<StackTable>();
  nativeStacks = mapObject<StackTable>();
  emptyAllQueues = emptyQueues;
}

void setNativeStacks(bool on) {
  if (loaderMayBeLocked) return;
  if (on != (unwinder != nullptr)) unwinder = on ? bestUnwinder() : nullptr;
}

void stopUnsafeUnwindingInChild() {
  const MemoryQueue* own = threadState.lane ? threadState.lane->memoryQueue : nullptr;
  for (const MemoryQueue* queue = queues.load(); queue; queue = queue->next) {
    loaderMayBeLocked |= queue != own;
  }
  if (loaderMayBeLocked) unwinder = nullptr;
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
  MemoryQueue& queue = queueOf(*lane);
  uint64_t position = queue.written.load(std::memory_order_relaxed);
  if (position + 2 > queue.writeLimit) makeRoom(queue, position + 2);

  const bool isNew = makesBlock(change.op);
  const StackId ranges = isNew ? rangeStack(*lane, queue.ranges) : 0;
  const StackId native = isNew ? nativeStack(queue.native) : 0;
  // An address may have just come from the thread that allocated it.
  Ticks time = change.time;
  if (time == 0) time = isNew ? now() : orderedNow();

  if (queue.writerThread != lane->threadId || queue.writerStream != change.stream) {
    queue.writerThread = lane->threadId;
    queue.writerStream = change.stream;
    queue.at(position++) = {time, change.stream, lane->threadId, MemoryOp::Context, 0, 0, 0};
  }
  queue.at(position) = {time, change.address, change.size, change.op, change.space, ranges, native};
  queue.written.store(position + 1, std::memory_order_release);
}

Origin currentOrigin() {
  const BriefLane brief;
  const Lane* lane = brief.get();
  if (!lane) return {};
  // Not the queue's caches: there may be no memory left to make a queue.
  StackCache ranges;
  StackCache native;
  return {rangeStack(*lane, ranges), nativeStack(native), 0, 0, lane->threadId};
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
