// The GPU work and the memory events of PyTorch's dialect, which is also ours.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "read/chrome_event.h"
#include "read/stored_trace.h"

namespace autoprof {

std::optional<GpuWork::Type> workTypeOf(std::string_view category);
/// Its times are left to the caller.
StoredWork& addPytorchWork(const ChromeEvent& event, GpuWork::Type type, StoredTrace& trace);

/// From a `[memory]` event.
void addMemoryChange(const ChromeEvent& event, uint32_t row, Nanos time, StoredTrace& trace);
/// Returns false if the counter is none of our curves of memory.
bool addMemoryCurve(const ChromeEvent& event, uint32_t row, Nanos time, StoredTrace& trace);

}  // namespace autoprof
