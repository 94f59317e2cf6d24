// Moves a function's own probes into a copy of it, to which it jumps while the flag is set.
//
// That leaves one test in the idle function, where probes in place leave two and a saved register.
// The copy is made from the optimised body, so all that will be inlined into it is in sight.
#pragma once

#include "pass/hooks.h"

namespace autoprof {

/// Tags an Open probe at the entry of a function that is worth copying.
void askForCopy(llvm::CallInst& open);
bool wantsCopy(const llvm::CallInst& open);

/// Returns the copy, or null if the function asked for none or cannot be copied.
llvm::Function* divertToCopy(llvm::Function& function, const Hooks& hooks);

/// Tags an Open probe in code that runs only while the probe's flag is set.
void assumeOn(llvm::CallInst& open);
bool isKnownOn(const llvm::Value& open);

}  // namespace autoprof
