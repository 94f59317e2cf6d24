#pragma once

#include "model/profile.h"
#include "options/options.h"
#include "write/gzip.h"

namespace autoprof {

/// Writes a line for each chain of ranges, with its self time in whole microseconds, as flame graph
/// tools read it. The profile must have kept its call tree.
void writeFoldedStacks(const Profile& profile, Metric metric, const ByteWriter& output);

}  // namespace autoprof
