// A pragma may demand that a loop be vectorised or distributed, and Clang warns if it is not. A
// probe in the loop would prevent both.
#pragma once

#include <llvm/IR/PassManager.h>

#include "pass/pass.h"

namespace autoprof {

/// Erases the probes in such loops, with a warning for each site. Returns whether there were any.
bool clearLoopsWithPragmas(llvm::Function& function, llvm::FunctionAnalysisManager& analyses,
                           const Warn& warn);

}  // namespace autoprof
