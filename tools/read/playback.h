#pragma once

#include "read/stored_trace.h"
#include "trace/events.h"

namespace autoprof {

struct PlaybackSettings {
  Nanos base = 0;  ///< added to each stored time
  /// The runtime has counted that of its own traces.
  bool countsWorkWithoutLaunch = true;
};

/// Sorts the events and feeds them to the sink, through a Timeline. Throws std::length_error if
/// ranges nest or cross past the limits.
void playBack(StoredTrace& trace, const TraceInfo& info, const PlaybackSettings& settings,
              EventSink& sink);

}  // namespace autoprof
