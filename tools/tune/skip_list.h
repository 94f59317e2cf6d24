// A plan as text: the list for the plugin, and the account for the user.
#pragma once

#include <string>

#include "tune/skip_plan.h"

namespace autoprof {

/// Adds to the file, which may hold the user's own rules or those of an earlier round. An empty
/// path stands for stdout.
void writeSkipList(const SkipPlan& plan, const std::string& path);

std::string explainPlan(const SkipPlan& plan, const Workload& workload, size_t lineWidth);

}  // namespace autoprof
