#pragma once

#include <set>
#include <string>
#include <vector>

#include "capture/coordinator.h"
#include "capture/settings.h"

namespace autoprof {

/// What a run was asked for and what it did.
struct RunRecord {
  bool wasAskedToRecord = false;
  Coordinator::Outcome outcome;
  std::string stepsSeen;  ///< empty if there were none
  std::set<std::string, std::less<>> capturesSeen;
  std::vector<std::string> unusedRules;
};

/// Says at exit why something that was asked for was not recorded.
void explainMissingWindows(const Settings& settings, const RunRecord& run);

}  // namespace autoprof
