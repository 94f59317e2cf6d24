#pragma once

#include <map>

#include "model/memory.h"
#include "write/gzip.h"

namespace autoprof {

/// PyTorch's snapshots know only devices, so host and pinned memory take the numbers after the
/// last GPU's.
std::map<Space, int> pickledDevices(const MemorySnapshot& snapshot);

/// Writes the snapshot as torch.cuda.memory._dump_snapshot does.
void writeMemoryPickle(const MemorySnapshot& snapshot, const ByteWriter& output);

}  // namespace autoprof
