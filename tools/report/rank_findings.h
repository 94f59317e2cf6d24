// The finding that comes from comparing a job's ranks.
#pragma once

#include <optional>

#include "report/report.h"
#include "report/stragglers.h"

namespace autoprof {

struct RankFinding {
  Finding finding;
  /// The finding claims the time by which these two differ.
  int slowRank = 0;
  int fastRank = 0;
  double shareOfWait = 0;  ///< of a step, in which the fast rank waits for the slow one
};

/// A `straggler` or a `rank_imbalance`, but never both, as they would claim the same time.
std::optional<RankFinding> findingAcrossRanks(const Job& job, const RankBalance& balance);

}  // namespace autoprof
