#pragma once

#include <string>

#include "report/report.h"
#include "write/text_table.h"

namespace autoprof {

/// The tables that compare a job's ranks, each after a blank line.
std::string renderRankTables(const Job& job, const TextTable::Layout& layout);

}  // namespace autoprof
