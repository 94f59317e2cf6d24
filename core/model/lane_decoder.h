#pragma once

#include <functional>

#include "model/log_excerpt.h"
#include "model/timeline.h"

namespace autoprof {

/// Passes other events to the timeline up to the given time, and returns the time of the next one.
using PassOtherEvents = std::function<Nanos(Nanos)>;

/// Feeds the entries between the window's two ends to the timeline, in time order over all lanes.
void decodeLanes(const LogExcerpt& excerpt, Timeline& timeline, const PassOtherEvents& passOthers);

}  // namespace autoprof
