#pragma once

#include "model/events.h"
#include "read/stored_trace.h"

namespace autoprof {

/// Sets `mainSteps` and `stubStart`. Sinks see one event at a time, and so could not tell them.
void surveySteps(const StoredTrace& trace, Nanos base, TraceInfo& info);

}  // namespace autoprof
