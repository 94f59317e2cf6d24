// What is worth a reader's attention, in plain words.
#pragma once

#include <vector>

#include "report/report.h"

namespace autoprof {

/// The process must have its detail.
std::vector<Finding> findingsOf(const Process& process);

}  // namespace autoprof
