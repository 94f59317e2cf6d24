// Native stacks, for allocations and launches. An unwinder may take the loader's lock, so none is
// called where that could hang.
#pragma once

namespace autoprof {

/// Calls the loader, so it is for start-up and the API alone. May be repeated.
void loadUnwinder();

/// Fills in return addresses, innermost first, and returns their number. There are none before
/// `loadUnwinder`, in a CriticalSection, and while a fork is under way.
int captureNativeStack(void** frames, int most);

/// Waits a little for the threads that are unwinding, as the child would inherit their locks.
void pauseUnwindingForFork();
/// A child gets no more stacks if the parent had other threads, which may have held those locks.
void resumeUnwindingAfterFork(bool inChild);
/// For a forked child that has begun to exit.
void stopUnwinding();

}  // namespace autoprof
