// Native stacks, for allocations and launches. An unwinder may take the loader's lock, so none is
// called where that could hang.
#pragma once

#include "log/stack_table.h"

namespace autoprof {

/// Calls the loader, so it is for start-up and the API alone. May be repeated.
void loadUnwinder();

/// This thread's stack, in `nativeStacks`. It is empty before `loadUnwinder`, in a
/// CriticalSection, and while a fork is under way.
StackId captureNativeStack(StackCache& cache);

/// Waits a little for the threads that are unwinding, as the child would inherit their locks.
void pauseUnwindingForFork();
/// A child gets no more stacks if the parent had other threads, which may have held those locks.
void resumeUnwindingAfterFork(bool inChild);
/// For a forked child that has begun to exit.
void stopUnwinding();

}  // namespace autoprof
