// The way into the history of memory, for those who see allocations.
#pragma once

#include "sources/memory/queue.h"

namespace autoprof {

/// Whether device memory and pools are tracked, so that `recordMemory` may be called for them.
bool tracksDeviceMemory();

/// Whether every malloc of the program is tracked.
bool tracksHeap();

/// Says what tracking lacks from before it began, in each window and snapshot until the next call.
/// The text must live for ever. Null is for none.
void setNoteOnOlderBlocks(const char* note);
const char* noteOnOlderBlocks();

/// Saves a snapshot before it returns. `deviceFree` is -1 if unknown. Needs one RuntimeScope.
void reportFailedAllocation(Space space, uint64_t size, int64_t deviceFree = -1);
/// Whether this thread has reported one since it last asked. An allocator on top of CUDA or malloc
/// then need not report it again.
bool takeFailureOfThisThread();

}  // namespace autoprof
