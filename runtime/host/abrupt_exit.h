// Saves the windows of a process that leaves by _exit, as Python's forked workers do. No handler
// runs then, so `autoprof run` preloads libautoprof_exit.so, which stands in front of that call.
#pragma once

namespace autoprof {

/// For start-up, and again in a forked child. Does nothing without that library.
void watchForAbruptExit();

/// Warns once in a process that is likely to leave that way, and would lose its windows.
void warnIfAbruptExitIsLikely();

/// For exit. If another thread has called _exit first, this never returns, as the process must end
/// with that thread's status.
void yieldToAbruptExit();

}  // namespace autoprof
