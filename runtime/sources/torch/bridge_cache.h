#pragma once

#include <string>

namespace autoprof::torch {

/// The path of the bridge for this libtorch. If no cache has it, this compiles it, or waits for the
/// process that does. Throws Unavailable.
std::string cachedBridge(const std::string& libtorch, bool hasOldStringAbi);

}  // namespace autoprof::torch
