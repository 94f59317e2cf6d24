#pragma once

#include <cstddef>
#include <string>

#include "options/options.h"
#include "trace/profile.h"

namespace autoprof {

/// The tables of steps, ranges and GPU work, and what was lost.
/// `lineWidth` is the terminal's, or 0 for a file.
std::string renderSummary(const Profile& profile, const TableOptions& options, size_t lineWidth);

/// The summary's last line; empty if nothing was lost.
std::string renderLosses(const Losses& losses);

/// A line for each note. They are apart from the summary, as stderr gets each of them only once.
std::string renderNotes(const Losses& losses);

}  // namespace autoprof
