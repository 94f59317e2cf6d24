#pragma once

#include <string>
#include <vector>

#include "model/memory.h"

namespace autoprof {

/// The memory of the one dump under these paths. Throws std::runtime_error if there are several,
/// or it has no memory history.
MemorySnapshot readMemorySnapshot(const std::vector<std::string>& paths);

}  // namespace autoprof
