#pragma once

#include <set>
#include <vector>

#include "model/memory.h"

namespace autoprof {

/// An owner that ends with more than it began with.
struct Keeper {
  Space space = kHostSpace;
  StackId ranges = 0;
  int64_t growth = 0;
  int64_t perStep = 0;  ///< over all of the snapshot's steps
  uint64_t steps = 0;   ///< in which it grew
  bool looksLikeLeak = false;
};

/// Those that look like leaks come first, and among each sort the one that grew most.
std::vector<Keeper> findKeepers(const MemorySnapshot& snapshot);

/// Those that began and ended in it.
std::set<StepKey> stepsOf(const MemorySnapshot& snapshot);

}  // namespace autoprof
