#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/profile.h"
#include "write/text_table.h"

namespace autoprof {

/// A node of a Profile's call tree with all that is below it.
struct Branch {
  Nanos cpuTotal = 0;
  Nanos gpuTotal = 0;
  std::vector<uint32_t> children;  ///< in the order of their first calls
};

/// Beside `profile.callTree()`.
std::vector<Branch> branchesOf(const Profile& profile);

/// The branches that hold the most time, as a table. Times are per step if there are steps, and
/// shares are of `wall`.
std::string renderCallTree(const Profile& profile, size_t stepCount, Nanos wall,
                           const TextTable::Layout& layout);

}  // namespace autoprof
