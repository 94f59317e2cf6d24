// The tables of steps.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/profile.h"
#include "write/text_table.h"

namespace autoprof {

/// Calls a window's own steps by their kind: "train#5" for "ProfilerStep#5", and "train*" for
/// "ProfilerStep*". The names of other ranges stay as they are.
std::string stepTitle(const TraceInfo& info, std::string_view name);

/// By the nearest rank, as in every table; 0 if there are no times.
Nanos percentileOf(std::vector<Nanos> times, size_t percent);

/// Whether they differ by so much that a reader needs both.
bool paceDiffers(Nanos pace, Nanos duration);

/// All steps or the slowest, and then the percentiles of each kind, each after a blank line.
std::string renderSteps(const Profile& profile, const TextTable::Layout& layout);

}  // namespace autoprof
