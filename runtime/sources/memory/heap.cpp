#include "sources/memory/heap.h"

#include <dlfcn.h>

#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <utility>

#include "record/lane.h"
#include "record/scope.h"
#include "sources/heap/hooks.h"
#include "sources/memory/memory.h"
#include "support/process.h"
#include "support/text.h"

namespace autoprof {
namespace {

ConnectHeap connect = nullptr;

bool isInTheProgram() {
  return threadState.busy == 0 && !threadState.muted;
}

template <class Body>
void forTheProgram(Body body) noexcept {
  if (isInTheProgram() && !hasStoodDown()) guardedBriefly(body);
}

void onAllocated(const void* block, size_t size) noexcept {
  forTheProgram([&] {
    recordMemory({MemoryOp::Allocate, kHostSpace, reinterpret_cast<uint64_t>(block), size});
  });
}

void onFreeing(const void* block, uint64_t time) noexcept {
  forTheProgram([&] {
    recordMemory({MemoryOp::Free, kHostSpace, reinterpret_cast<uint64_t>(block), 0, 0, time});
  });
}

void onFailed(size_t size) noexcept {
  // Also after standing down, as the runtime may have run out of memory a moment before its host.
  if (isInTheProgram()) guarded([&] { reportFailedAllocation(kHostSpace, size); });
}

constexpr HeapHooks kHooks{onAllocated, onFreeing, orderedNow, onFailed};

bool seesMalloc(ConnectHeap connectTo) {
  static std::atomic<bool> seen;
  static constexpr HeapHooks kProbe{[](const void*, size_t) { seen = true; },
                                    [](const void*, uint64_t) {}, orderedNow, [](size_t) {}};
  connectTo(&kProbe);
  void* volatile block = std::malloc(1);
  std::free(block);
  connectTo(nullptr);
  return seen;
}

}  // namespace

std::optional<std::string> connectHeap() {
  if (connect) return std::nullopt;
  void* found = dlsym(RTLD_DEFAULT, kConnectHeapSymbol);
  const std::string runtime = modulePath(reinterpret_cast<const void*>(&connectHeap));
  const std::string library = std::filesystem::path(runtime).replace_filename("libautoprof_heap.so");
  if (!found) {
    return "the heap is not tracked, as libautoprof_heap.so is not loaded; run with LD_PRELOAD=" +
           printable(library) + ", or link with -lautoprof_heap";
  }
  if (!seesMalloc(reinterpret_cast<ConnectHeap>(found))) {
    return "the heap is not tracked, as the program finds another malloc first; link that "
           "allocator as a shared library, and run with LD_PRELOAD=" +
           printable(library) + " in front of it";
  }
  connect = reinterpret_cast<ConnectHeap>(found);
  connect(&kHooks);
  return std::nullopt;
}

void disconnectHeap() {
  if (connect) std::exchange(connect, nullptr)(nullptr);
}

}  // namespace autoprof
