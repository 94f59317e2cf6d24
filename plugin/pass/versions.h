// Does for a short function that was inlined what copies.h does for one that was not: the code from
// its Open probe to its Close probes gets a second version, and one test chooses between the two.
#pragma once

#include "pass/hooks.h"

namespace autoprof {

/// Returns the versions that became functions of their own, which still hold probes.
llvm::SmallVector<llvm::Function*> versionInlinedFunctions(llvm::Function& function,
                                                           const Hooks& hooks);

}  // namespace autoprof
