// The memory of PyTorch's tensors, under the activity mem.
#pragma once

#include "format/basics.h"

namespace autoprof::torch {

/// From now on, PyTorch's allocators report to the history of memory whenever that is kept. It
/// calls the loader, and may be repeated.
void followTensors();

/// Adds a note for each allocator that is loaded and cannot be followed.
void noteMissingTensors(Losses& losses);

}  // namespace autoprof::torch
