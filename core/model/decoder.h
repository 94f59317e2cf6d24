#pragma once

#include "model/events.h"
#include "model/log_excerpt.h"

namespace autoprof {

/// Streams a window to the sink: its ranges, with GPU work and allocations inside those that made
/// them.
void decode(const LogExcerpt& excerpt, EventSink& sink);

}  // namespace autoprof
