// Instruments a function's entry and every one of its exits.
#pragma once

#include "pass/describing.h"
#include "pass/hooks.h"
#include "pass/marks.h"

namespace autoprof {

/// Sets `entry`, and makes the arguments' addresses available there. Needs the markers.
void prepareEntry(MarkedFunction& marked);

/// The markers must be gone.
void instrumentFunction(const MarkedFunction& marked, const Hooks& hooks,
                        const Describing& describing, bool isCxx);

}  // namespace autoprof
