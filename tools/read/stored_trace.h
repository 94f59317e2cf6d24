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

/// Times lack the trace's base.
struct StoredTrace {
  std::deque<StoredRange> ranges;
  std::deque<StoredWork> work;
  std::deque<StoredInstant> instants;

  std::unordered_map<uint32_t, Metrics> metrics;  ///< by a range's order

  RangeTypes types;
  PackedShapes shapes;
  std::deque<GpuWork> workDetails;  ///< without times and correlation
  GpuRecords gpu;                   ///< only its strings and overheads
  std::vector<Thread> threads;
  int processId = 0;
  std::string processName;
  Losses losses;
};

}  // namespace autoprof
