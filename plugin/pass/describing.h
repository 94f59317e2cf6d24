// Writes the openers of sites whose functions have arguments to describe. An opener is a function
// that describes the arguments, enters the site and returns the token.
#pragma once

#include <llvm/ADT/DenseMap.h>

#include "pass/hooks.h"
#include "pass/marks.h"
#include "pass/probes.h"

namespace autoprof {

/// The stack slot of a parameter that is passed in registers; null for any other.
llvm::AllocaInst* slotOf(const MarkedArgument& argument);

class Describing {
 public:
  /// The markers must be gone, so that it can tell what the program itself refers to.
  Describing(llvm::Module& module, llvm::ArrayRef<MarkedFunction> functions, const Hooks& hooks);

  /// Loads the opener's arguments at `builder`.
  Opener createOpener(Builder& builder, const MarkedSite& site,
                      llvm::ArrayRef<MarkedArgument> arguments) const;

 private:
  void describeArgument(Builder& builder, const MarkedArgument& argument, llvm::Value* address,
                        llvm::Value* describer) const;

  const Hooks& hooks_;
  /// For each type's accessors, the symbols that they need and that may turn out not to exist.
  llvm::DenseMap<llvm::Function*, llvm::SmallVector<llvm::GlobalValue*, 2>> optionalSymbols_;
};

}  // namespace autoprof
