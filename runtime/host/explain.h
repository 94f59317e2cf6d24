#pragma once

#include <ctime>
#include <set>
#include <string>
#include <vector>

#include "windows/policies/flight_recorder.h"
#include "windows/settings.h"
#include "windows/window_manager.h"

namespace autoprof {

/// What a run was asked for and what it did.
struct RunRecord {
  bool wasAskedToRecord = false;
  bool writesFiles = true;
  WindowManager::Counts windows;
  TriggerCounts triggers;
  std::vector<std::string> unreached;  ///< the schedules that got no window
  std::string stepsSeen;               ///< empty if there were none
  std::set<std::string, std::less<>> capturesSeen;
  std::vector<std::string> unusedRules;
  time_t startTime = 0;
};

/// As when this process only starts the workers.
bool haveOthersSaved(const Options& options, time_t since);

/// Says at exit why something that was asked for was not recorded.
void explainMissingWindows(const Settings& settings, const RunRecord& run);

}  // namespace autoprof
