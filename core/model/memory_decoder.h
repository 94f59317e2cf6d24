#pragma once

#include <vector>

#include "model/log_excerpt.h"
#include "model/memory.h"

namespace autoprof {

/// The window's allocations and frees, in time order. It counts those that were overwritten.
std::vector<MemoryEvent> decodeMemoryHistory(const LogExcerpt& excerpt, Losses& losses);

/// Whether the excerpt ends with the live blocks and the totals.
bool hasMemoryState(const LogExcerpt& excerpt);

/// The history, the state and the names of all their stacks and steps. With native stacks it reads
/// debug information, which can take seconds.
MemorySnapshot decodeMemory(const LogExcerpt& excerpt);

}  // namespace autoprof
