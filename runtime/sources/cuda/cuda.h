#pragma once

#include <memory>

#include "sources/source.h"

namespace autoprof {

/// For an outside tool: brackets each window with cuProfilerStart and cuProfilerStop.
std::unique_ptr<Source> makeProfilerBracket();

}  // namespace autoprof
