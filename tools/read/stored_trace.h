// A file's events come in any order, so all are kept, in few bytes, until they can be sorted.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <unordered_map>
#include <vector>

#include "model/events.h"
#include "model/range_types.h"
#include "read/packed_shapes.h"

namespace autoprof {

struct StoredRange {
  /// What a range that the runtime had to split or cut says of itself.
  static constexpr uint8_t kContinued = 1, kSplit = 2, kCut = 4;
  /// It has turned out to be no range of a thread, and is removed before the playback.
  static constexpr uint8_t kLeftOut = 8;

  Nanos start = 0;
  Nanos end = 0;
  int64_t number = 0;  ///< as in Slice
  uint32_t type = 0;
  PackedShapes::Id shapes = PackedShapes::kNone;
  uint32_t order = 0;  ///< in the file
  uint32_t thread : 24;
  uint32_t flags : 8;
};

struct StoredWork {
  Nanos start = 0;
  Nanos end = 0;
  int64_t correlation = 0;
  uint32_t details = 0;
};

struct StoredInstant {
  enum class Kind : uint8_t { Mark, Counter, Block, Segment };
  static constexpr int64_t kUnknown = INT64_MIN;

  Nanos time = 0;
  double value = 0;  ///< of a counter
  uint64_t address = 0;
  int64_t bytes = 0;  ///< negative for a free
  int64_t allocated = kUnknown;
  int64_t reserved = kUnknown;
  uint32_t type = 0;  ///< of a mark or a counter
  uint32_t thread = 0;
  uint32_t order = 0;
  Space space = kHostSpace;
  Kind kind = Kind::Mark;
};

struct StoredSample {
  Nanos time = 0;
  Nanos weight = 0;
  int64_t stack = 0;
  uint32_t thread = 0;
};

struct StoredInterval {
  ThreadInterval interval;
  uint32_t thread = 0;
};

/// A point that an arrow between threads passes through.
struct StoredFlowPoint {
  /// At equal times they are played in this order. `EndAtNext` points at the row's next range.
  enum class Kind : uint8_t { Begin, Step, End, EndAtNext };

  Nanos time = 0;
  uint64_t id = 0;
  uint32_t thread = 0;
  Kind kind = Kind::Begin;
};

/// Times lack the trace's base.
struct StoredTrace {
  /// The largest size of a copy or an allocation: low enough that sinks may add up many.
  static constexpr uint64_t kMostBytes = uint64_t{1} << 48U;

  StoredRange& addRange(uint32_t thread);
  StoredInstant& addInstant(StoredInstant::Kind kind, uint32_t thread, Nanos time);
  /// Its place in `workDetails`, where it is added, with a copy of its text, if it is new.
  uint32_t detailsIdOf(const GpuWork& details);

  std::deque<StoredRange> ranges;
  std::deque<StoredWork> work;
  std::deque<StoredInstant> instants;
  std::deque<StoredSample> samples;
  std::deque<StoredInterval> intervals;
  std::deque<StoredFlowPoint> flowPoints;

  // By a range's order.
  std::unordered_map<uint32_t, Attributes> attributes;
  std::unordered_map<uint32_t, StepUsage> usages;
  std::unordered_map<int64_t, CodeStack> codeStacks;  ///< by id

  RangeTypes types;
  PackedShapes shapes;
  std::deque<GpuWork> workDetails;  ///< without times and correlation
  std::unordered_map<size_t, uint32_t> detailsByHash;
  std::deque<TracingOverhead> overheads;
  StringPool gpuNames;
  std::vector<Thread> threads;
  int processId = 0;
  std::string processName;
  bool stepsAdoptWork = false;  ///< it has no launches, so work goes to the step in which it begins
  Losses losses;
};

}  // namespace autoprof
