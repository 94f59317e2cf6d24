// A recursion that the optimiser would tame must not be kept wild by probes: it could then take
// exponential time, or more stack than there is.
#pragma once

#include <llvm/IR/PassManager.h>

#include "pass/pass.h"

namespace autoprof {

/// In a function that writes nothing, a call that repeats an earlier one and leads back to the
/// function takes that one's result, as it does without probes. Returns whether there were any.
bool mergeRepeatedRecursion(llvm::Function& function, llvm::FunctionAnalysisManager& analyses);

/// The last resort after `restoreTailRecursion`. If a trial shows that the sites which open after a
/// recursive call are all that keeps it from becoming a loop, they are dropped with a warning.
bool dropSitesThatPreventLoop(llvm::Function& function, llvm::FunctionAnalysisManager& analyses,
                              const Warn& warn);

}  // namespace autoprof
