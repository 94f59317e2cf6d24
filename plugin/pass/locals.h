// A description keeps its argument in memory. If that is a local which points to another, such as a
// span of an array, the other's address escapes, and no later call can be a tail call.
#pragma once

#include <llvm/IR/PassManager.h>

#include "pass/pass.h"

namespace autoprof {

/// Drops such descriptions, with a warning, if nothing else keeps the local in memory and the
/// function ends in a call that may lead back to it. Returns whether there were any.
bool freeDescribedLocals(llvm::Function& function, llvm::FunctionAnalysisManager& analyses,
                         const Warn& warn);

}  // namespace autoprof
