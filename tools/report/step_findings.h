// Findings that come from comparing a process's steps with each other.
#pragma once

#include <vector>

#include "report/report.h"

namespace autoprof {

/// The process must have its detail.
std::vector<Finding> findingsAcrossSteps(const Process& process);

/// Whether it is one of those.
bool comparesSteps(const Finding& finding);

}  // namespace autoprof
