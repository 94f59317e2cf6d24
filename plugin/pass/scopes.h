// Instruments what is smaller than a function: blocks, the stretches between a coroutine's
// suspensions, and calls of setjmp.
#pragma once

#include <vector>

#include "pass/hooks.h"
#include "pass/marks.h"

namespace autoprof {

/// Needs the markers, and leaves them in place.
void instrumentScopes(const MarkedFunction& marked);

std::vector<llvm::CallBase*> findSetjmpCalls(llvm::Module& module);

/// Ends whatever a longjmp to this call has jumped out of.
void unwindAfterLongjmp(llvm::CallBase& setjmpCall, const Hooks& hooks);

}  // namespace autoprof
