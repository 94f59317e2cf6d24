#pragma once

#include <cstdint>
#include <vector>

#include "format/basics.h"
#include "format/gpu_records.h"

namespace autoprof {

/// Pairs a window's API calls with the work that they launched.
///
/// Work belongs to the window if its call began there, or, with no call, if it began there itself.
/// Of nested calls only the outermost is kept, and it gets the work of all.
struct GpuJoin {
  struct Launch {
    const ApiCall* call = nullptr;
    int64_t correlation = 0;  ///< unique here, even where CUDA's was reused; 0 if unknown
    size_t firstWork = 0;     ///< its part of `launchedWork`
    size_t endWork = 0;
  };

  /// The records must outlive the join.
  GpuJoin(const GpuRecords& records, Nanos windowStart, Nanos windowEnd);

  std::vector<Launch> launches;  ///< by thread, then by time
  std::vector<const GpuWork*> launchedWork;
  std::vector<const GpuWork*> workWithoutLaunch;
  uint64_t workBeforeLaunch = 0;  ///< by the device's clock
};

}  // namespace autoprof
