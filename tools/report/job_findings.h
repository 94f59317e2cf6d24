// Makes one list of the findings of a job's ranks.
#pragma once

#include <optional>
#include <vector>

#include "report/rank_findings.h"
#include "report/report.h"

namespace autoprof {

/// One finding of each kind, of which no two claim the same time. Those that bear on all others
/// come first, and then the largest gain. The job's shown process must have been chosen.
std::vector<Finding> gatherFindings(const Job& job, const std::optional<RankFinding>& ofRanks);

}  // namespace autoprof
