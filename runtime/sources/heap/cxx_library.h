// The library that has `new` and `delete`, for a host that starts without one, as Python does.
// Linking to it would load the system's copy first, where the host may need its own newer one.
#pragma once

namespace autoprof::heap {

using Binder = void (*)(void* library);

/// Only as this library starts.
void awaitCxxLibrary(Binder binder);

/// Calls all binders at once, so that the loader is needed only for the host's first `new`.
void bindCxxLibrary();

}  // namespace autoprof::heap
