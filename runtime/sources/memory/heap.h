#pragma once

#include <optional>
#include <string>

namespace autoprof {

/// For start-up, as it may call the loader. Does nothing without libautoprof_heap.so.
void startHeapLibrary();

/// Has libautoprof_heap.so report the host's allocations. If it cannot, returns why, and the way
/// out. Both may be repeated.
std::optional<std::string> connectHeap();
void disconnectHeap();

}  // namespace autoprof
