// Dumps the log when a signal is about to end the process, and then lets the signal do what it
// would have done. The caller does the locking.
#pragma once

#include "options/options.h"

namespace autoprof {

/// For start-up, as it asks the loader.
void prepareSignalHandlers();

/// Catches the signals that the triggers name.
void catchSignalsFor(const Triggers& triggers, int64_t mostDumps);
/// Catches SIGTERM, for a window that opens.
void catchTermination();
/// For each step. At the first, and after a signal that the program has survived, it gets in front
/// of the program's handlers again.
void renewSignalHandlers();

bool hasWrittenDump();

}  // namespace autoprof
