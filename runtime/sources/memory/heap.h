#pragma once

#include <optional>
#include <string>

namespace autoprof {

/// Has libautoprof_heap.so report the host's allocations. If it cannot, returns why, and the way
/// out. Both may be repeated.
std::optional<std::string> connectHeap();
void disconnectHeap();

}  // namespace autoprof
