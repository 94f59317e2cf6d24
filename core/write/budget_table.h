#pragma once

#include <string>

#include "model/budget.h"
#include "write/text_table.h"

namespace autoprof {

/// Each cause with its bar and its main ranges, after a blank line. Empty if the budget is.
std::string renderBudget(const Budget& budget, const TextTable::Layout& layout,
                         std::string_view afterTitle = {});

}  // namespace autoprof
