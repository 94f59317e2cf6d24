#pragma once

#include <string>

#include "model/memory.h"
#include "options/options.h"

namespace autoprof {

/// The totals of each space, the ranges whose memory does not come back, what was live at the
/// peak, and the growth in each step. `lineWidth` is the terminal's, or 0 for a file.
std::string renderMemorySummary(const MemorySnapshot& snapshot, const TableOptions& options,
                                size_t lineWidth);

/// As in `cuda:0 could not give 2.00 GiB to "forward > attention" in train#5`.
std::string describeFailure(const MemorySnapshot& snapshot, const FailedAllocation& failure);

}  // namespace autoprof
