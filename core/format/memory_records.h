// What the log holds of memory. Raw files store these structs as they are.
#pragma once

#include <cstdint>

#include "format/records.h"
#include "format/stacks.h"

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

/// A step's number and the site that names its kind. 0 is no step.
using StepKey = uint64_t;
constexpr StepKey stepKeyOf(SiteId kind, int64_t number) {
  return static_cast<StepKey>(number) << kSiteIdBits | kind;
}

struct MemoryBlock {
  enum class Kind : uint8_t {
    Whole,    ///< straight from the system, and so both allocated and reserved
    Pooled,   ///< a part of what a pool has reserved
    Segment,  ///< reserved by a pool
  };

  uint64_t address = 0;
  uint64_t size = 0;
  // These five say who made the allocation.
  StepKey step = 0;
  uint64_t stream = 0;
  StackId ranges = 0;
  StackId native = 0;
  uint32_t threadId = 0;

  Space space = kHostSpace;
  Kind kind = Kind::Whole;
  uint16_t unused = 0;
};

/// An allocation or a free.
struct MemoryEventRecord {
  static constexpr RecordType kType = RecordType::MemoryEvent;
  MemoryBlock block;
  Ticks time;
  uint64_t number;  ///< counts all events, so that missing ones show
  int64_t allocatedAfter;
  int64_t reservedAfter;
  uint32_t threadId;  ///< for a free, not always the block's
  uint32_t isFree;
};

/// Corrects earlier events, when a pool reports that a part of an allocation is its segment.
struct RetractionRecord {
  static constexpr RecordType kType = RecordType::Retraction;
  /// Takes the place of the block of event `listedAt`. If it is empty, that event goes.
  MemoryBlock rest;
  uint64_t listedAt;
  /// The totals of the rest's space are lower by `bytes` from event `countedAt` until now.
  uint64_t countedAt;
  int64_t bytes;
  Ticks time;
};

// The rest are the state at the end of a window, or at a failed allocation. A crash has none.

/// The numbers of the events that the state is about.
struct MemoryPeriodRecord {
  static constexpr RecordType kType = RecordType::MemoryPeriod;
  uint64_t firstEvent;
  uint64_t endEvent;
  uint64_t mostEvents;  ///< the option mem_entries
};

struct LiveBlockRecord {
  static constexpr RecordType kType = RecordType::LiveBlock;
  MemoryBlock block;
};

struct SpaceTotals {
  static constexpr RecordType kType = RecordType::SpaceTotals;
  int64_t current = 0;
  int64_t peak = 0;
  int64_t allocated = 0;
  int64_t freed = 0;
  int64_t reserved = 0;
  int64_t peakReserved = 0;
  uint64_t allocations = 0;
  StepKey peakStep = 0;
  uint64_t space = 0;
};

/// What one stack of ranges holds in one space.
struct OwnerTotals {
  static constexpr RecordType kType = RecordType::OwnerTotals;
  int64_t atStart = 0;
  int64_t atPeak = 0;
  int64_t current = 0;
  /// The steps after which it held more than after any before.
  uint64_t rises = 0;
  uint64_t earlierRises = 0;  ///< before the start
  StackId ranges = 0;
  uint32_t space = 0;
};

/// Each step that ended has one for the host, and then one for each other space that changed.
struct StepGrowthRecord {
  static constexpr RecordType kType = RecordType::StepGrowth;
  StepKey step;
  int64_t bytes;
  uint64_t space;
};

struct FailedAllocation {
  static constexpr RecordType kType = RecordType::FailedAllocation;
  MemoryBlock request;
  int64_t deviceFree = -1;  ///< -1 if unknown
};

}  // namespace autoprof
