#pragma once

#include "record/clock.h"
#include "record/sites.h"
#include "trace/memory_records.h"

namespace autoprof::memory {

StepKey stepKeyOf(const Site& kind, int64_t number);

/// Gives a snapshot from the ledger its stacks, the names of its steps and its Unix times.
/// With native stacks it reads debug information, which can take seconds.
void finishSnapshot(MemorySnapshot& snapshot, const TimeBase& timeBase);

}  // namespace autoprof::memory
