// A history of memory and the state that it led to, as a source delivers them.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "format/basics.h"

namespace autoprof {

/// Where memory lies: the host's heap, pinned host memory, or a device.
using Space = uint8_t;
constexpr Space kHostSpace = 0;
constexpr Space kPinnedSpace = 1;
constexpr Space kFirstDeviceSpace = 2;
constexpr int kMostDevices = 126;

constexpr Space deviceSpace(unsigned device) {
  return static_cast<Space>(kFirstDeviceSpace + device);
}
constexpr bool isDevice(Space space) {
  return space >= kFirstDeviceSpace;
}
inline std::string spaceName(Space space) {
  if (isDevice(space)) return "cuda:" + std::to_string(space - kFirstDeviceSpace);
  return space == kHostSpace ? "host" : "pinned";
}

/// The number of bits in a size.
constexpr size_t magnitudeOf(uint64_t bytes) {
  return bytes == 0 ? 0 : 64 - __builtin_clzll(bytes);
}

/// A key into a snapshot's stacks or steps. 0 is the empty stack, or no step.
using StackId = uint32_t;
using StepKey = uint64_t;

/// Who made an allocation.
struct Origin {
  StackId ranges = 0;
  StackId native = 0;
  StepKey step = 0;
  uint64_t stream = 0;
  uint32_t threadId = 0;
};

struct MemoryBlock {
  enum class Kind : uint8_t {
    Whole,    ///< straight from the system, and so both allocated and reserved
    Pooled,   ///< a part of what a pool has reserved
    Segment,  ///< reserved by a pool
  };

  uint64_t address = 0;
  uint64_t size = 0;
  Origin origin;
  Space space = kHostSpace;
  Kind kind = Kind::Whole;
};

struct MemoryEvent {
  MemoryBlock block;
  Nanos time = 0;
  int64_t allocatedAfter = 0;
  int64_t reservedAfter = 0;
  uint32_t threadId = 0;  ///< for a free, not always the block's
  bool isFree = false;
};

/// What one stack of ranges holds in one space.
struct OwnerTotals {
  StackId ranges = 0;
  int64_t atStart = 0;
  int64_t atPeak = 0;
  int64_t current = 0;
  /// The steps after which it held more than after any before.
  uint64_t rises = 0;
  uint64_t earlierRises = 0;  ///< before the start
};

struct SpaceTotals {
  int64_t current = 0;
  int64_t peak = 0;
  int64_t allocated = 0;
  int64_t freed = 0;
  int64_t reserved = 0;
  int64_t peakReserved = 0;
  uint64_t allocations = 0;
  StepKey peakStep = 0;
  std::vector<OwnerTotals> owners;
};

struct StepGrowth {
  StepKey step = 0;
  std::vector<int64_t> bytes;  ///< by space; those past its end have not changed
};

struct FailedAllocation {
  MemoryBlock request;
  Nanos time = 0;
  int64_t deviceFree = -1;  ///< -1 if unknown
};

struct StackFrame {
  std::string name;
  std::string file;
  uint32_t line = 0;
};

struct MemorySnapshot {
  using Stacks = std::unordered_map<StackId, std::vector<StackFrame>>;  ///< innermost first

  std::vector<MemoryBlock> live;
  std::vector<MemoryEvent> history;  ///< in time order
  std::map<Space, SpaceTotals> totals;
  std::vector<StepGrowth> growth;  ///< of each step that ended
  std::optional<FailedAllocation> failure;

  /// Each has every key that the snapshot uses, and 0.
  Stacks rangeStacks;
  Stacks nativeStacks;
  std::unordered_map<StepKey, std::string> stepNames;
};

}  // namespace autoprof
