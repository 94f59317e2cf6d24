// The history of memory, and the way in for those who see allocations.
#pragma once

#include <functional>
#include <memory>

#include "log/memory_queue.h"
#include "options/options.h"
#include "sources/source.h"

namespace autoprof {

/// Saves a snapshot, on the thread whose allocation failed, and one at a time. From the first call
/// on, the runtime's `new` and malloc fall back on the reserve; mmap and new threads may fail.
using FailureHandler = std::function<void(const MemorySnapshot&, const Losses&)>;

/// Tracks memory for windows whose activities include `mem` or `heap`. At most one in a process.
class MemorySource : public Source {
 public:
  /// Tracks from now on, so that windows know the blocks that are older than they are. Options
  /// without those activities end that.
  virtual void trackAlways(const Options& process) = 0;
};

std::unique_ptr<MemorySource> makeMemorySource(FailureHandler onFailure);

/// Whether device memory and pools are tracked, so that `recordMemory` may be called for them.
bool tracksDeviceMemory();

/// Saves a snapshot before it returns. `deviceFree` is -1 if unknown. Needs one RuntimeScope.
void reportFailedAllocation(Space space, uint64_t size, int64_t deviceFree = -1);

}  // namespace autoprof
