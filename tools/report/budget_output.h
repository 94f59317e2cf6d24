// The budget and the findings, as text and as JSON.
#pragma once

#include <string>
#include <vector>

#include "report/json_writer.h"
#include "report/report.h"
#include "report/text_style.h"

namespace autoprof {

std::string renderBudgetAndFindings(const Job& job, const TextStyle& style,
                                    const TextTable::Layout& layout);

void writeBudget(JsonWriter& json, const Budget& budget);
void writeFindings(JsonWriter& json, const std::vector<Finding>& findings);

}  // namespace autoprof
