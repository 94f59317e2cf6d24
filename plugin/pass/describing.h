// Opens sites whose functions have arguments to describe.
#pragma once

#include <llvm/ADT/DenseMap.h>

#include "pass/hooks.h"
#include "pass/marks.h"

namespace autoprof {

class Describing {
 public:
  /// The markers must be gone, so that it can tell what the program itself refers to.
  Describing(llvm::Module& module, llvm::ArrayRef<MarkedFunction> functions, const Hooks& hooks);

  /// As Hooks::open, with a description.
  llvm::Value* open(Builder& builder, const MarkedSite& site,
                    llvm::ArrayRef<MarkedArgument> arguments) const;

 private:
  llvm::Function* createOpener(llvm::Function& caller, const MarkedSite& site,
                               llvm::ArrayRef<MarkedArgument> arguments) const;
  void describeArgument(Builder& builder, const MarkedArgument& argument, llvm::Value* address,
                        llvm::Value* describer) const;

  const Hooks& hooks_;
  /// For each type's accessors, the symbols that they need and that may turn out not to exist.
  llvm::DenseMap<llvm::Function*, llvm::SmallVector<llvm::GlobalValue*, 2>> optionalSymbols_;
};

}  // namespace autoprof
