#pragma once

#include <functional>
#include <string>
#include <vector>

#include "format/log_entries.h"
#include "format/stacks.h"
#include "model/events.h"
#include "options/options.h"
#include "support/modules.h"

namespace autoprof {

/// One window's part of the log, and all that it takes to decode it. The runtime makes one from the
/// log itself, and the command from a raw file. It owns none of the lanes.
struct LogExcerpt {
  TraceInfo info;  ///< without its times and what it says of the GPU
  ClockAnchor start;
  ClockAnchor end;
  /// What the window asked for. The lanes may hold more, for other windows.
  Activities activities;
  bool wantsShapes = true;
  bool wantsNativeStacks = true;
  bool wantsPythonStacks = true;
  int64_t lastOwnStep = INT64_MAX;
  Losses losses;
  /// Whether the process was dying, so that sources could not add what they still had.
  bool isInterrupted = false;
  /// Whether a lane may stop before its thread did, as in a file that is cut off.
  bool isTruncated = false;

  /// Both kinds reach a little past the window's ends.
  std::vector<LaneView> lanes;
  std::vector<LaneView> recordLanes;

  SiteLookup sites;
  StackLookup rangeStacks;
  StackLookup nativeStacks;
  std::function<std::vector<Module>()> modules;
  std::function<std::string(uint32_t)> threadName;

  TimeBase timeBase() const { return {start, end}; }
};

}  // namespace autoprof
