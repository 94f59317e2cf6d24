// What the report says of memory.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "report/finding.h"
#include "report/json_writer.h"
#include "report/memory_use.h"
#include "write/text_table.h"

namespace autoprof {

/// Titles and bytes, largest first, that add up to the peak. Empty if they are unknown or tiny.
std::vector<std::pair<std::string, int64_t>> holdersOfPeak(const SpaceUse& use);

/// After a blank line; empty if there are no rows.
std::string renderMemoryUse(const MemoryUse& spaces, const Losses& losses,
                            const TextTable::Layout& layout);
void writeMemoryUse(JsonWriter& json, const MemoryUse& memory);

/// Adds a finding if the space grows from step to step.
void findMemoryGrowth(Space space, const SpaceUse& use, std::vector<Finding>& findings);

}  // namespace autoprof
