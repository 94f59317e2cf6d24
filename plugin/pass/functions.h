// Puts probes at a function's entry and at every one of its exits.
#pragma once

#include "pass/describing.h"
#include "pass/marks.h"
#include "pass/pass.h"

namespace autoprof {

/// Sets `entry`, and makes the arguments' addresses available there. Needs the markers.
void prepareEntry(MarkedFunction& marked);

/// Forgets the arguments whose description could keep the function from compiling.
void dropHarmfulArguments(MarkedFunction& marked, const Warn& warn);

/// The markers must be gone.
void instrumentFunction(const MarkedFunction& marked, const Describing& describing, bool mayThrow);

}  // namespace autoprof
