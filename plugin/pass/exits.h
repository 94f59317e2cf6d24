// Finds the ways out of a function, and adds landing pads so that exceptions take one of them.
#pragma once

#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/IR/Module.h>

namespace autoprof {

/// The functions that an exception may leave. The optimiser finds out too, but not for a recursive
/// function that has been given a landing pad.
llvm::SmallPtrSet<const llvm::Function*, 32> findThrowingFunctions(const llvm::Module& module);

/// The returns, the `musttail` calls, and the places from which an exception leaves.
llvm::SmallVector<llvm::Instruction*> findExits(llvm::Function& function, bool mayThrow);

/// Changes to C's personality if only the probes' landing pads are left with that of C++, since the
/// program may be linked without the C++ library.
void dropCxxPersonalityIfUnneeded(llvm::Module& module);

}  // namespace autoprof
