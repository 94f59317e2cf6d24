// A history of memory and the state that it led to, decoded.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "format/basics.h"
#include "format/memory_records.h"
#include "support/symbols.h"

namespace autoprof {

inline std::string spaceName(Space space) {
  if (isDevice(space)) return "cuda:" + std::to_string(space - kFirstDeviceSpace);
  return space == kHostSpace ? "host" : "pinned";
}

/// The number of bits in a size.
constexpr size_t magnitudeOf(uint64_t bytes) {
  return bytes == 0 ? 0 : 64 - __builtin_clzll(bytes);
}

struct MemoryEvent {
  MemoryBlock block;
  Nanos time = 0;
  int64_t allocatedAfter = 0;
  int64_t reservedAfter = 0;
  uint32_t threadId = 0;  ///< for a free, not always the block's
  bool isFree = false;
  /// False for PyTorch's traces from 2021. The two totals then count from the start of the trace.
  bool hasTotals = true;
};

struct SpaceState : SpaceTotals {
  std::vector<OwnerTotals> owners;
};

struct StepGrowth {
  StepKey step = 0;
  std::vector<int64_t> bytes;  ///< by space; those past its end have not changed
};

struct MemorySnapshot {
  using Stacks = std::unordered_map<StackId, std::vector<StackFrame>>;  ///< innermost first

  std::vector<MemoryBlock> live;
  std::vector<MemoryEvent> history;  ///< in time order
  std::map<Space, SpaceState> totals;
  std::vector<StepGrowth> growth;  ///< of each step that ended
  std::optional<FailedAllocation> failure;
  Nanos end = 0;
  /// False after a crash. The live blocks are then only those that the history shows.
  bool hasState = false;
  Losses losses;

  /// Each has every key that the snapshot uses, and 0.
  Stacks rangeStacks;
  Stacks nativeStacks;
  std::unordered_map<StepKey, std::string> stepNames;
};

}  // namespace autoprof
