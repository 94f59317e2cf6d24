#pragma once

#include "options/options.h"
#include "trace/gzip.h"
#include "trace/profile.h"

namespace autoprof {

/// Writes a line for each chain of ranges, with its self time in whole microseconds, as flame graph
/// tools read it. The profile must have kept its call tree.
void writeFoldedStacks(const Profile& profile, Metric metric, const ByteWriter& output);

}  // namespace autoprof
