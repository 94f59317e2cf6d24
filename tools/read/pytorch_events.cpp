#include "read/pytorch_events.h"

#include <algorithm>

#include "support/text.h"

namespace autoprof {
namespace {

std::array<uint32_t, 3> extentOf(const Json& list) {
  std::array<uint32_t, 3> extent{};
  size_t axis = 0;
  for (const Json& size : list) {
    if (axis < extent.size()) extent[axis++] = integerOf(size);
  }
  return extent;
}

float figureOf(const Json& value) {
  constexpr double kLargest = 1e9;
  const double figure = value.real().value_or(0);
  return figure > 0 && figure < kLargest ? static_cast<float>(figure) : 0;
}

void addWorkArgument(GpuWork& work, const Json& argument) {
  const std::string_view key = argument.key;
  KernelLaunch& kernel = work.kernel;
  if (key == "device")
    work.device = integerOf(argument);
  else if (key == "context")
    work.context = integerOf(argument);
  else if (key == "stream" || key == "waited for stream")
    work.stream = integerOf(argument);
  else if (key == "bytes")
    work.bytes = std::max<int64_t>(integerOf<int64_t>(argument), 0);
  else if (key == "grid")
    kernel.grid = extentOf(argument);
  else if (key == "block")
    kernel.block = extentOf(argument);
  else if (key == "registers per thread")
    kernel.registersPerThread = integerOf(argument);
  else if (key == "shared memory")
    kernel.sharedMemory = integerOf(argument);
  else if (key == "blocks per SM")
    kernel.blocksPerSm = figureOf(argument);
  else if (key == "warps per SM")
    kernel.warpsPerSm = figureOf(argument);
  else if (key == "est. achieved occupancy %")
    kernel.occupancyPercent = figureOf(argument);
  else if (key == "graph id")
    work.graphId = integerOf(argument);
  else if (key == "graph node id")
    work.graphNodeId = integerOf<uint64_t>(argument);
  else if (key == "captured in")
    work.capturedIn = argument.text;
}

std::optional<Space> spaceOnDevice(int64_t device) {
  if (device < 0 || device >= kMostDevices) return std::nullopt;
  return deviceSpace(static_cast<unsigned>(device));
}

std::optional<Space> spaceNamed(std::string_view name) {
  constexpr std::string_view kDevice = "cuda:";
  if (name == spaceName(kHostSpace)) return kHostSpace;
  if (name == spaceName(kPinnedSpace)) return kPinnedSpace;
  if (!startsWith(name, kDevice)) return std::nullopt;
  return spaceOnDevice(parseInteger(name.substr(kDevice.size())).value_or(-1));
}

std::optional<int64_t> bytesOf(const Json& value) {
  constexpr auto kMostBytes = static_cast<int64_t>(StoredTrace::kMostBytes);
  const std::optional<int64_t> bytes = value.integer();
  return bytes && *bytes <= kMostBytes && *bytes >= -kMostBytes ? bytes : std::nullopt;
}

}  // namespace

std::optional<GpuWork::Type> workTypeOf(std::string_view category) {
  if (category == "kernel" || category == "Kernel") return GpuWork::Type::Kernel;
  if (category == "gpu_memcpy" || category == "Memcpy") return GpuWork::Type::Copy;
  if (category == "gpu_memset" || category == "Memset") return GpuWork::Type::Fill;
  if (category == "cuda_sync") return GpuWork::Type::Sync;
  return std::nullopt;
}

StoredWork& addPytorchWork(const ChromeEvent& event, GpuWork::Type type, StoredTrace& trace) {
  GpuWork details;
  details.name = event.name;
  details.type = type;
  details.device = integerOf(*event.pid);
  if (type != GpuWork::Type::Sync) details.stream = integerOf(*event.tid);
  for (const Json& argument : *event.args) addWorkArgument(details, argument);
  return trace.work.emplace_back(
      StoredWork{0, 0, integerOf<int64_t>(event["correlation"]), trace.detailsIdOf(details)});
}

void addMemoryChange(const ChromeEvent& event, uint32_t row, Nanos time, StoredTrace& trace) {
  std::optional<Space> space = event["pinned"].isTrue() ? kPinnedSpace : kHostSpace;
  if (integerOf(event["Device Type"]) != 0)
    space = spaceOnDevice(integerOf<int64_t>(event["Device Id"]));
  const std::optional<int64_t> bytes = bytesOf(event["Bytes"]);
  if (!space || !bytes) {
    trace.losses.add("events_unreadable");
    return;
  }

  StoredInstant& change = trace.addInstant(StoredInstant::Kind::Block, row, time);
  change.space = *space;
  change.bytes = *bytes;
  change.address = integerOf<uint64_t>(event["Addr"]);
  change.allocated = bytesOf(event["Total Allocated"]).value_or(StoredInstant::kUnknown);
  change.reserved = bytesOf(event["Total Reserved"]).value_or(StoredInstant::kUnknown);
}

bool addMemoryCurve(const ChromeEvent& event, uint32_t row, Nanos time, StoredTrace& trace) {
  constexpr std::string_view kMemory = "memory ";
  if (event.category != "memory" || !startsWith(event.name, kMemory)) return false;
  const std::optional<Space> space = spaceNamed(event.name.substr(kMemory.size()));
  if (!space) return false;
  // Our curves repeat each [memory] event, and are all there is of a pool's segments.
  const int64_t allocated = bytesOf(event["allocated"]).value_or(0);
  const int64_t reserved = allocated + bytesOf(event["cached"]).value_or(0);
  const StoredInstant* last = trace.instants.empty() ? nullptr : &trace.instants.back();
  if (last && last->kind == StoredInstant::Kind::Block && last->time == time &&
      std::max(last->reserved, last->allocated) == reserved) {
    return true;
  }
  StoredInstant& change = trace.addInstant(StoredInstant::Kind::Segment, row, time);
  change.space = *space;
  change.allocated = allocated;
  change.reserved = reserved;
  return true;
}

}  // namespace autoprof
