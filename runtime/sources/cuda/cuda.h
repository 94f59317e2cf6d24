#pragma once

#include <memory>

#include "options/options.h"
#include "sources/source.h"

namespace autoprof {

/// Traces GPU work with CUPTI for windows whose activities include `gpu`.
/// Made once, as soon as the process has such a window to come, which is often before `main`.
std::unique_ptr<Source> makeCuptiSource(const Options& process);

/// Feeds the memory history with CUDA's allocations. Made once, after the source above.
std::unique_ptr<Source> makeDeviceMemorySource();

/// For an outside tool: brackets each window with cuProfilerStart and cuProfilerStop.
std::unique_ptr<Source> makeProfilerBracket();

}  // namespace autoprof
