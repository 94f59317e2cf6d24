// Follows the chain of work and waits that decided when the steps ended.
#pragma once

#include "model/path_history.h"
#include "model/path_tally.h"

namespace autoprof {

/// Time is tallied in several spans, as it is not yet known which of them count.
struct PathTallies {
  PathTally head;   ///< while the GPU was still busy with what came before the first step
  PathTally steps;  ///< from there to the end of the last whole step
  PathTally rest;
  Nanos headEnd = PathHistory::kLongAgo;
  Nanos stepsEnd = PathHistory::kLongAgo;
};

/// Walks back from `until` to `from`, and charges each instant to one cause. `endsOnGpu` says that
/// the GPU lags behind the host then. Steps of other kinds that lie between the steps are left out.
void followCriticalPath(const PathHistory& history, const Places& places, Nanos from, Nanos until,
                        bool endsOnGpu, PathTallies& tallies);

}  // namespace autoprof
