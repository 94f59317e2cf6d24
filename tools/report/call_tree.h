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

struct TreeBases {
  size_t steps = 0;    ///< times are means per step, unless this is 0
  Nanos loop = 0;      ///< shares are of this
  Nanos recorded = 0;  ///< or of this, if a range is open for longer than the loop
};

/// The branches that hold the most time, as a table.
std::string renderCallTree(const Profile& profile, const TreeBases& bases,
                           const TextTable::Layout& layout);

}  // namespace autoprof
