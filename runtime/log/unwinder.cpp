#include "log/unwinder.h"

#include <dlfcn.h>
#include <execinfo.h>

#include <array>
#include <atomic>

#include "log/lane.h"
#include "log/loss_counts.h"
#include "system/freezable_mutex.h"
#include "system/threads.h"

namespace autoprof {
namespace {

using Unwinder = int (*)(void** frames, int most);

std::atomic<Unwinder> unwinder{nullptr};
std::atomic<bool> isStopped{false};
std::atomic<int> forksUnderWay{0};
std::atomic<int> firstCallsUnderWay{0};
std::atomic<bool> parentHadOtherThreads{false};

// Threads count apart, as each allocation comes here.
struct alignas(64) Count {
  std::atomic<int> unwinding;
};
std::array<Count, 64> counts;

}  // namespace

void loadUnwinder() {
  if (unwinder || isStopped) return;
  startStackTable(nativeStacks);
  // libunwind caches each frame's rule, which makes it some twenty times as fast as glibc.
  void* library = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
  void* fast = library ? dlsym(library, "unw_backtrace") : nullptr;
  dlerror();  // The host must not find our failure there.
  const Unwinder best = fast ? reinterpret_cast<Unwinder>(fast) : backtrace;
  // The first call loads what it needs, which must not happen inside malloc.
  void* frame = nullptr;
  ++firstCallsUnderWay;
  best(&frame, 1);
  unwinder = best;
  --firstCallsUnderWay;
}

StackId captureNativeStack(StackCache& cache) {
  std::array<void*, kDeepestStack> frames;
  const Unwinder unwind = unwinder.load(std::memory_order_acquire);
  const Lane* lane = threadState.lane;
  std::atomic<int>& unwinding = counts[lane ? lane->index % counts.size() : 0].unwinding;
  ++unwinding;
  const bool isSafe = unwind && !isStopped && forksUnderWay == 0 && !CriticalSection::isEntered();
  int size = isSafe ? unwind(frames.data(), frames.size()) : 0;
  --unwinding;
  if (!isSafe) countLoss(Loss::NativeStack);
  cache.begin();
  StackTable* table = nativeStacks.load(std::memory_order_relaxed);
  while (size-- > 0) cache.add(*table, reinterpret_cast<uint64_t>(frames[size]));
  return cache.id();
}

void pauseUnwindingForFork() {
  constexpr int kMostNaps = 200;
  ++forksUnderWay;
  if (!unwinder) return;
  parentHadOtherThreads = hostHasOtherThreads();
  int naps = 0;
  for (const Count& count : counts) {
    while (count.unwinding > 0 && naps++ < kMostNaps) nap();
  }
}

void resumeUnwindingAfterFork(bool inChild) {
  if (!inChild) {
    --forksUnderWay;
    return;
  }
  forksUnderWay = 0;
  for (Count& count : counts) count.unwinding = 0;
  // A thread that is not in the child may have left one of the unwinder's locks held.
  if (parentHadOtherThreads || firstCallsUnderWay > 0) stopUnwinding();
}

void stopUnwinding() {
  isStopped = true;
}

}  // namespace autoprof
