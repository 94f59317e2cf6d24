#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/events.h"
#include "read/json.h"

namespace autoprof {

/// As in `rank3.json`, `trace-rank_3.json` or `rank3/trace.json`; 0 if it names none.
int rankInPath(const std::string& path);

/// What the members around a trace's events say.
struct TraceHeader {
  /// Until the trace says otherwise, the rank is the one in its path.
  explicit TraceHeader(const std::string& path);
  void add(std::string_view key, const Json& value);

  TraceInfo info;  ///< its start and end are ours only, and lack the base
  Losses losses;
  Nanos base = 0;  ///< the Unix time at which `ts` is 0
  bool isOurs = false;
  bool isMerged = false;
};

/// The time and the duration of an event, without the base. Each is absent if it is no number.
struct EventTimes {
  EventTimes(const Json& ts, const Json& dur);

  std::optional<Nanos> start;
  std::optional<Nanos> duration;
};

}  // namespace autoprof
