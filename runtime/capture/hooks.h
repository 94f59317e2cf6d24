#pragma once

#include "autoprof/abi.h"
#include "capture/steps.h"

namespace autoprof {

/// Begins a step that `endRange` ends. One that re-enters its own kind is nothing, and gets 0.
autoprof_token beginScopedStep(Lane& lane, const Steps::Step& step);

}  // namespace autoprof
