// Keeps the stack from growing where the optimiser would have turned a call into a jump or a loop.
//
// A probe after the last call takes that call out of tail position. So the call is repeated on a
// branch of its own that has no probes after it. It has not been inlined, so nothing else is
// repeated.
#pragma once

#include <llvm/IR/PassManager.h>

#include "pass/hooks.h"

namespace autoprof {

/// Turns the function's calls of itself into a loop, if only probes prevent that. The ranges of all
/// passes stay open, nested as the calls were, and end together. Returns whether anything changed.
bool restoreTailRecursion(llvm::Function& function, llvm::FunctionAnalysisManager& analyses);

/// Makes the other tail calls jumps again while nothing is open. While something is, the call keeps
/// its caller's frame if the runtime agrees, and otherwise the sites end before the jump.
void restoreTailCalls(llvm::Function& function, llvm::FunctionAnalysisManager& analyses,
                      const Hooks& hooks);

}  // namespace autoprof
