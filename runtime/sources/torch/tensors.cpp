// PyTorch's own way to hear of allocations is thread-local, and torch.profiler takes it. So this
// redirects the calls that its allocators make, which works on every thread and needs no bridge.
#include "sources/torch/tensors.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>

#include "log/scope.h"
#include "sources/memory/memory.h"
#include "sources/torch/library.h"
#include "sources/torch/torch.h"
#include "support/format.h"
#include "support/log.h"
#include "support/modules.h"
#include "system/imports.h"

namespace autoprof::torch {
namespace {

/// c10::Device
struct Device {
  enum class Type : int8_t { Cpu, Cuda };
  Type type;
  int8_t index;
};

// A symbol spells out its parameters, so a PyTorch that changes them is not followed.
constexpr const char* kAllocate = "_ZN3c109alloc_cpuEm";
constexpr const char* kFree = "_ZN3c108free_cpuEPv";
constexpr const char* kCpuFailure = "_ZN3c1025ProfiledCPUMemoryReporter11OutOfMemoryEm";
constexpr const char* kReport = "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE";
constexpr const char* kReportFailure = "_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE";

void* (*realAllocate)(size_t) = nullptr;
void (*realFree)(void*) = nullptr;
void (*realCpuFailure)(void*, size_t) = nullptr;
void (*realReport)(void*, int64_t, size_t, size_t, Device) = nullptr;
void (*realReportFailure)(int64_t, size_t, size_t, Device) = nullptr;

/// Some builds have mimalloc linked in, which the heap library cannot see.
std::atomic<bool> usesMalloc{false};

std::atomic<bool> isStartUpOver{false};
/// By device, since tracking last began.
std::array<std::atomic<bool>, kMostDevices> hasGivenTotals{};

constexpr const char* kOlderTensors =
    "any CPU tensors from before memory tracking began, such as a model's weights, are not "
    "counted; to count them, start with AUTOPROF_ACTIVITIES=auto,mem, and in Python import "
    "autoprof before torch";

bool isSeenOnHeap() {
  return usesMalloc.load(std::memory_order_relaxed) && tracksHeap();
}

void recordOnHost(MemoryOp op, const void* block, size_t size) noexcept {
  if (!block || !tracksDeviceMemory()) return;
  guarded([&] { recordMemory({op, kHostSpace, reinterpret_cast<uint64_t>(block), size}); });
}

void reportFailure(Space space, uint64_t size) noexcept {
  if (!tracksDeviceMemory()) return;
  guarded([&] {
    if (takeFailureOfThisThread()) return;
    reportFailedAllocation(space, size);
    takeFailureOfThisThread();
  });
}

bool isGpu(Device device) {
  return device.type == Device::Type::Cuda && device.index >= 0 && device.index < kMostDevices;
}

// PyTorch's exceptions pass through these replacements, so none may have a destructor to run.

void* allocateOnCpu(size_t size) {
  void* block = realAllocate(size);
  if (!isSeenOnHeap()) recordOnHost(MemoryOp::Allocate, block, size);
  return block;
}

void freeOnCpu(void* block) {
  if (!isSeenOnHeap()) recordOnHost(MemoryOp::Free, block, 0);
  realFree(block);
}

void failOnCpu(void* reporter, size_t size) {
  reportFailure(kHostSpace, size);
  realCpuFailure(reporter, size);
}

/// Returns whether they are the device's first.
bool recordTotals(Space space, size_t allocated, size_t reserved) {
  recordMemory({MemoryOp::CacheTotals, space, allocated, reserved});
  std::atomic<bool>& hasGiven = hasGivenTotals[space - kFirstDeviceSpace];
  return !hasGiven.load(std::memory_order_relaxed) && !hasGiven.exchange(true);
}

void recordOnGpu(Space space, const void* block, int64_t change, size_t allocated,
                 size_t reserved) noexcept {
  if (!block || !tracksDeviceMemory()) return;
  guarded([&] {
    // The cache has got over any failure of cudaMalloc.
    if (change > 0) takeFailureOfThisThread();
    recordTotals(space, allocated, reserved);
    recordMemory({change > 0 ? MemoryOp::AllocateInCache : MemoryOp::FreeInCache, space,
                  reinterpret_cast<uint64_t>(block), static_cast<uint64_t>(std::abs(change))});
  });
}

/// The CUDA cache calls this with its lock held. On the host it is for shared and mapped memory.
void report(void* block, int64_t change, size_t allocated, size_t reserved, Device device) {
  if (device.type == Device::Type::Cpu) {
    recordOnHost(change > 0 ? MemoryOp::Allocate : MemoryOp::Free, block, std::abs(change));
  } else if (isGpu(device)) {
    recordOnGpu(deviceSpace(device.index), block, change, allocated, reserved);
  }
  realReport(block, change, allocated, reserved, device);
}

void failOnGpu(int64_t size, size_t allocated, size_t reserved, Device device) {
  if (isGpu(device) && tracksDeviceMemory()) {
    const Space space = deviceSpace(device.index);
    guarded([&] {
      // The snapshot of the failed cudaMalloc lacked all that these totals tell.
      if (recordTotals(space, allocated, reserved) && reserved > 0) takeFailureOfThisThread();
    });
    reportFailure(space, size);
  }
  realReportFailure(size, allocated, reserved, device);
}

/// If only the first were redirected, every tensor would look like a leak.
bool followCpu(const Imports& library) {
  usesMalloc = library.has("posix_memalign");
  library.redirect(kCpuFailure, failOnCpu, realCpuFailure);
  return library.has(kAllocate) && library.redirect(kFree, freeOnCpu, realFree) &&
         library.redirect(kAllocate, allocateOnCpu, realAllocate);
}

bool followReports(const Imports& library) {
  library.redirect(kReportFailure, failOnGpu, realReportFailure);
  return library.redirect(kReport, report, realReport);
}

struct Allocator {
  const char* library;
  const char* tensors;
  bool (*follow)(const Imports&);
  std::atomic<bool> wasTried{false};
  std::atomic<bool> hasFailed{false};

  std::string describeFailure() const {
    return format(
        "the memory of {} is not tracked, as autoprof cannot redirect the calls of this {}; use a "
        "released build of PyTorch 2.4 or later, or a newer autoprof",
        tensors, library);
  }
};

Allocator allocators[] = {{"libc10.so", "CPU tensors", followCpu},
                          {"libtorch_cpu.so", "shared and mapped tensors", followReports},
                          {"libc10_cuda.so", "CUDA tensors", followReports}};

void followAllocators() {
  for (Allocator& allocator : allocators) {
    const std::optional<Imports> library =
        allocator.wasTried ? std::nullopt : Imports::of(allocator.library);
    if (!library || allocator.wasTried.exchange(true) || allocator.follow(*library)) continue;
    allocator.hasFailed = true;
    sayOnce(allocator.describeFailure());
  }
}

/// A program that links libtorch has made none as the runtime starts. Python loads the runtime at
/// any time.
bool mayHaveTensors() {
  if (!hasLibrary() || isSeenOnHeap()) return false;
  if (isStartUpOver) return true;
  const std::vector<Module> modules = mappedModules();
  return std::any_of(modules.begin(), modules.end(),
                     [](const Module& one) { return one.fileName() == "libtorch_python.so"; });
}

}  // namespace

void noteStartUpIsOver() {
  isStartUpOver = true;
}

void followTensors() {
  static std::atomic<bool> isListening{false};
  if (!isListening.exchange(true)) addAttachListener(followAllocators);
  if (findLibrary()) followAllocators();
  if (tracksDeviceMemory()) return;
  setNoteOnOlderBlocks(mayHaveTensors() ? kOlderTensors : nullptr);
  for (std::atomic<bool>& hasGiven : hasGivenTotals) hasGiven = false;
}

void noteMissingTensors(Losses& losses) {
  for (const Allocator& allocator : allocators) {
    if (allocator.hasFailed) losses.noteOnce(allocator.describeFailure());
  }
}

}  // namespace autoprof::torch
