#pragma once

#include "read/rows.h"
#include "read/stored_trace.h"

namespace autoprof {

/// Flags as left out the ranges on rows that are named like a device's, and notes those rows.
/// What they mean is unknown, and they are no CPU time.
void leaveOutDeviceRows(const Rows& rows, StoredTrace& trace);

}  // namespace autoprof
