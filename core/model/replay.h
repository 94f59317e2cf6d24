#pragma once

#include <string_view>
#include <vector>

#include "format/log_entries.h"
#include "model/timeline.h"
#include "options/options.h"

namespace autoprof {

/// What one window takes from the log.
struct LogExcerpt {
  std::vector<LaneView> lanes;
  SiteLookup sites;
  TimeBase timeBase;
  Activities activities;
  bool shapes = false;
  std::string_view ownStepKind;
  int64_t lastOwnStep = INT64_MAX;
};

/// Feeds the entries between the window's two ends to the timeline, in time order.
void replay(const LogExcerpt& excerpt, Timeline& timeline);

}  // namespace autoprof
