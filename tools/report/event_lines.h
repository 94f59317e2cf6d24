// Every event of a set of traces, as JSON Lines.
#pragma once

#include <string>
#include <vector>

#include "report/report.h"
#include "write/gzip.h"

namespace autoprof {

/// Of the settings, only the ranks count. Throws if no trace can be read.
void writeEventLines(const std::vector<std::string>& paths, const ReportSettings& settings,
                     const ByteWriter& write);

}  // namespace autoprof
