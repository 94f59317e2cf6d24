#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "model/profile.h"
#include "support/string_pool.h"

namespace autoprof {

/// A frame of the flame graph. The first is the root, and each comes after its parent.
struct FlameFrame {
  uint32_t parent = 0;
  std::string_view name;
  uint64_t count = 0;  ///< 0 for sampled code
  Nanos cpu = 0;
  Nanos gpu = 0;
};

/// The call tree, with the sampled functions below the ranges that they ran in.
std::vector<FlameFrame> flameFramesOf(const Profile& profile, StringPool& names);

}  // namespace autoprof
