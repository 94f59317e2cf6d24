#include "sources/memory/heap.h"

#include <atomic>
#include <cstdlib>

#include "log/lane.h"
#include "log/scope.h"
#include "sources/heap/hooks.h"
#include "sources/memory/bypass.h"
#include "sources/memory/memory.h"
#include "support/modules.h"
#include "support/paths.h"
#include "support/text.h"

// They are null unless libautoprof_heap.so was loaded with the program.
#pragma weak autoprof_heap_start_v1
#pragma weak autoprof_heap_connect_v1

namespace autoprof {
namespace {

std::atomic<bool> isConnected{false};

[[gnu::always_inline]] inline bool isInTheProgram() {
  const uintptr_t busyBelow = threadState.busyBelow;
  if (busyBelow == 0) return !threadState.muted;
  return callerFrame() >= busyBelow && recoverFromJump(callerFrame());
}

[[gnu::noinline]] void recordSlowly(MemoryOp op, const void* block, size_t size,
                                    Ticks time) noexcept {
  if (!isInTheProgram() || hasStoodDown()) return;
  guardedBriefly(
      [&] { recordMemory({op, kHostSpace, reinterpret_cast<uint64_t>(block), size, 0, time}); });
}

void onAllocated(const void* block, size_t size) noexcept {
  if (!tryRecordHeap(MemoryOp::Allocate, block, size)) {
    recordSlowly(MemoryOp::Allocate, block, size, 0);
  }
}

void onFreeing(const void* block, uint64_t time) noexcept {
  if (time != 0 || !tryRecordHeap(MemoryOp::Free, block, 0)) {
    recordSlowly(MemoryOp::Free, block, 0, time);
  }
}

void onFailed(size_t size) noexcept {
  // Also after standing down, as the runtime may have run out of memory a moment before its host.
  if (isInTheProgram()) guarded([&] { reportFailedAllocation(kHostSpace, size); });
}

void onUnloading() noexcept {
  if (isInTheProgram() && !hasStoodDown()) guarded(memory::lookForBypasses);
}

constexpr HeapHooks kHooks{onAllocated, onFreeing, orderedNow, onFailed, onUnloading};

bool seesMalloc() {
  static std::atomic<bool> seen;
  static constexpr HeapHooks kProbe{[](const void*, size_t) { seen = true; },
                                    [](const void*, uint64_t) {}, orderedNow, [](size_t) {}, [] {}};
  autoprof_heap_connect_v1(&kProbe);
  // Not malloc, which inside the runtime need not reach the host's allocator.
  void* volatile block = std::calloc(1, 1);
  std::free(block);
  autoprof_heap_connect_v1(nullptr);
  return seen;
}

}  // namespace

void startHeapLibrary() {
  if (autoprof_heap_start_v1) autoprof_heap_start_v1();
}

std::optional<std::string> connectHeap() {
  if (isConnected) return std::nullopt;
  const std::string library = folderOf(runtimeLibraryPath()) + '/' + memory::kHeapLibrary;
  if (!autoprof_heap_connect_v1) {
    return "the heap is not tracked, as libautoprof_heap.so is not loaded; run with LD_PRELOAD=" +
           printable(library) + ", or link with -lautoprof_heap";
  }
  if (!seesMalloc()) {
    return "the heap is not tracked, as the program finds another malloc first; link that "
           "allocator as a shared library, and run with LD_PRELOAD=" +
           printable(library) + " in front of it";
  }
  isConnected = true;
  autoprof_heap_connect_v1(&kHooks);
  return std::nullopt;
}

bool tracksHeap() {
  return isConnected.load(std::memory_order_relaxed);
}

void disconnectHeap() {
  if (isConnected.exchange(false)) autoprof_heap_connect_v1(nullptr);
}

}  // namespace autoprof
