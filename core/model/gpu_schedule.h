// What the devices did in a stretch of history, arranged for a walk back through time.
#pragma once

#include <cstdint>
#include <vector>

#include "model/path_history.h"

namespace autoprof {

class GpuSchedule {
 public:
  using Work = PathHistory::Work;

  /// A stretch of time, and the work that ran in it. That is null if none did.
  struct Stretch {
    Nanos start;
    Nanos end;
    const Work* work;
    const Work* next = nullptr;  ///< that ends a pause, if it is known
  };

  explicit GpuSchedule(const PathHistory& history);

  /// Of the work that began before `startsBefore` and ended by `endsBy`, the last to end; or null.
  const Work* lastToEnd(Nanos endsBy, Nanos startsBefore) const;
  /// The work that had to end before this could begin; null if it waited for its launch.
  const Work* awaitedBy(const Work& work) const;

  /// These two give the stretch that holds the instant before `time`, by all work and by the
  /// kernels that compute. They are quick if the time is near the one before.
  Stretch anyWorkBefore(Nanos time) { return stretchBefore(anyWork_, time); }
  Stretch computeBefore(Nanos time) { return stretchBefore(compute_, time); }

 private:
  struct BusyTimes {
    std::vector<Stretch> stretches;
    size_t next = 0;  ///< the first that begins at or after the time last asked for
  };

  Stretch stretchBefore(BusyTimes& times, Nanos time) const;

  const PathHistory& history_;
  std::vector<const Work*> byEnd_;
  std::vector<const Work*> earlierOnStream_;  ///< beside the history's work
  BusyTimes anyWork_;
  BusyTimes compute_;
};

}  // namespace autoprof
