// Reads what write/cpu_events.h writes.
#pragma once

#include "read/json.h"
#include "read/rows.h"
#include "read/stored_trace.h"

namespace autoprof {

/// Stores a metadata event of samples or thread states. Returns false for any other.
bool readCpuEvent(const Json& event, Rows& rows, StoredTrace& trace);

/// From the arguments of a step.
StepUsage usageIn(const Json& arguments);

}  // namespace autoprof
