// Code that compiles only once the optimiser has propagated constants into it, which mostly takes
// inlining.
#pragma once

#include <llvm/IR/Function.h>

namespace autoprof {

/// Whether the function has assembly that takes a computed value as an immediate operand, or calls
/// a function with the attribute `error`. The functions that it always inlines count too.
bool needsConstants(const llvm::Function& function);

/// Whether it has a `__builtin_constant_p` that is still undecided.
bool testsForConstants(const llvm::Function& function);

/// Whether a call of the function that is not inlined may fail to compile or to link.
bool mayNeedInlining(const llvm::Function& function);

}  // namespace autoprof
