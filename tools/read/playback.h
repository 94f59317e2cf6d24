#pragma once

#include "model/events.h"
#include "read/stored_trace.h"

namespace autoprof {

/// Sorts the events and feeds them to the sink, through a Timeline, with the base added to their
/// times. Throws std::length_error if ranges nest or cross past the limits.
void playBack(StoredTrace& trace, TraceInfo info, Nanos base, EventSink& sink);

}  // namespace autoprof
