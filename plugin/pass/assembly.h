// Inline assembly may define labels, symbols and table entries, which must not be repeated.
#pragma once

#include <llvm/IR/Module.h>

namespace autoprof {

/// Any text counts, since what looks like an instruction may be a macro.
bool hasAssembly(const llvm::Function& function);

/// Keeps the passes that are still to run from repeating the function's assembly. The tests at a
/// range's two ends invite them to repeat what lies between for each outcome.
void keepAssemblyUnique(llvm::Function& function);

/// Keeps link-time optimisation from inlining a label into both a function and its copy.
void keepLabelsUnique(llvm::Module& module);

}  // namespace autoprof
