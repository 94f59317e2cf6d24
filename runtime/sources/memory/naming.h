#pragma once

#include "format/memory_records.h"
#include "log/clock.h"
#include "log/sites.h"

namespace autoprof::memory {

StepKey stepKeyOf(const Site& kind, int64_t number);

/// Gives a snapshot from the ledger its stacks, the names of its steps and its Unix times.
/// With native stacks it reads debug information, which can take seconds.
void finishSnapshot(MemorySnapshot& snapshot, const TimeBase& timeBase);

}  // namespace autoprof::memory
