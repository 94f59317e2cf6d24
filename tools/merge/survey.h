// The first pass over a trace. What its events need, such as their base time, may come after them.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "read/header.h"
#include "read/scan.h"

namespace autoprof {

struct SurveyedProcess {
  std::string name;
  std::string label;  ///< as in `CPU` or `GPU 0`
  std::optional<int64_t> sortIndex;
  bool hasEvents = false;
};

struct Survey {
  explicit Survey(const std::string& path);

  std::string path;
  TraceHeader header;
  std::string members;  ///< the top-level ones, as JSON, each after a comma
  Losses unread;
  std::map<std::string, SurveyedProcess, std::less<>> processes;  ///< by pid
  /// On the Unix clock. The first is after the last if there are no events.
  Nanos first = INT64_MAX;
  Nanos last = INT64_MIN;
};

/// As `scanTrace`, for a dump too.
Losses scanTraceOrDump(const std::string& path, const EventVisitor& visitEvent,
                       const MemberVisitor& visitMember);

}  // namespace autoprof
