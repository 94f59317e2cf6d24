#pragma once

#include <string>

#include "model/profile.h"
#include "options/options.h"

namespace autoprof {

/// One of a window's own steps, which set off a trigger.
struct SlowStep {
  int64_t number = 0;
  Nanos duration = 0;
  Nanos median = 0;  ///< of the steps before it; 0 if they were too few
};

/// As in `step 7 of "train" took 90.0 ms, 9.0 times the median of 10.0 ms`.
std::string describeSlowStep(const SlowStep& step, std::string_view kind);

/// The ranges that took longer in it than in the window's other steps. The profile needs
/// `keepStepShares`.
std::string renderExcess(const Profile& profile, const SlowStep& step, const TableOptions& options,
                         size_t lineWidth);

}  // namespace autoprof
