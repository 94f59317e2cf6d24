// A description keeps its argument in memory. If that is a local which points to another, such as a
// span of an array, the other's address escapes, and no later call can be a tail call. A large
// local costs a recursion its size at each level.
#pragma once

#include <llvm/IR/PassManager.h>

#include "pass/pass.h"

namespace autoprof {

/// Drops such descriptions, with a warning, if nothing else keeps the local in memory and the
/// function may recur. Returns whether there were any.
bool freeDescribedLocals(llvm::Function& function, llvm::FunctionAnalysisManager& analyses,
                         const Warn& warn);

}  // namespace autoprof
