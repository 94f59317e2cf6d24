#pragma once

#include <string>

#include "options/options.h"
#include "report/report.h"
#include "report/text_style.h"

namespace autoprof {

std::string renderTextReport(const Report& report, const TableOptions& options,
                             const TextStyle& style);

}  // namespace autoprof
