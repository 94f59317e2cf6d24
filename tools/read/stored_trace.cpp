#include "read/stored_trace.h"

#include <tuple>

namespace autoprof {
namespace {

auto detailsOf(const GpuWork& w) {
  const KernelLaunch& k = w.kernel;
  return std::tie(w.name, w.capturedIn, w.type, w.bytes, w.graphId, w.graphNodeId, w.device,
                  w.context, w.stream, k.grid, k.block, k.registersPerThread, k.sharedMemory,
                  k.blocksPerSm, k.warpsPerSm, k.occupancyPercent);
}

size_t hashOf(const GpuWork& work) {
  const KernelLaunch& kernel = work.kernel;
  size_t hash = std::hash<std::string_view>{}(work.name);
  for (const uint64_t part : std::initializer_list<uint64_t>{
           work.bytes, work.graphNodeId, work.device, work.stream, kernel.grid[0], kernel.grid[1],
           kernel.grid[2], kernel.block[0], kernel.block[1], kernel.sharedMemory}) {
    hash = hash * 1'000'003 + part;
  }
  return hash;
}

}  // namespace

StoredRange& StoredTrace::addRange(uint32_t thread) {
  StoredRange& range = ranges.emplace_back();
  range.order = static_cast<uint32_t>(ranges.size());
  range.thread = thread;
  return range;
}

StoredInstant& StoredTrace::addInstant(StoredInstant::Kind kind, uint32_t thread, Nanos time) {
  StoredInstant& instant = instants.emplace_back();
  instant.kind = kind;
  instant.time = time;
  instant.order = static_cast<uint32_t>(instants.size());
  instant.thread = thread;
  return instant;
}

uint32_t StoredTrace::detailsIdOf(const GpuWork& details) {
  const auto [entry, isNew] = detailsByHash.try_emplace(hashOf(details));
  if (isNew || detailsOf(workDetails[entry->second]) != detailsOf(details)) {
    entry->second = static_cast<uint32_t>(workDetails.size());
    GpuWork& kept = workDetails.emplace_back(details);
    kept.name = gpuNames.keep(details.name);
    kept.capturedIn = gpuNames.keep(details.capturedIn);
  }
  return entry->second;
}

}  // namespace autoprof
