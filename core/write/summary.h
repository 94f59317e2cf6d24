#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "model/profile.h"
#include "options/options.h"
#include "write/text_table.h"

namespace autoprof {

/// The tables of steps, ranges and GPU work, and what was lost.
/// `lineWidth` is the terminal's, or 0 for a file.
std::string renderSummary(const Profile& profile, const TableOptions& options, size_t lineWidth);

/// The summary's tables, each after a blank line; empty if there are no rows.
std::string renderSteps(const Profile& profile, const TextTable::Layout& layout);
std::string renderRanges(const Profile& profile, std::optional<Metric> sortBy,
                         const TextTable::Layout& layout);
std::string renderMetrics(const Profile& profile, const TextTable::Layout& layout);
std::string renderGpuWork(const Profile& profile, std::optional<Metric> sortBy,
                          const TextTable::Layout& layout);

/// Largest first.
std::vector<const Profile::Range*> sortedRanges(const Profile& profile, Metric metric);
std::vector<const Profile::Work*> sortedWork(const Profile& profile, std::optional<Metric> sortBy);

/// The summary's last line; empty if nothing was lost.
std::string renderLosses(const Losses& losses);

/// A line for each note. They are apart from the summary, as stderr gets each of them only once.
std::string renderNotes(const Losses& losses);

}  // namespace autoprof
