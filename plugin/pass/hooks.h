// Emits tests of the flags and calls of the hooks in abi.h.
#pragma once

#include "autoprof/abi.h"
#include "pass/builder.h"

namespace autoprof {

/// Defines an autoprof_site. The texts are pointers, which may be null.
llvm::Constant* createSite(llvm::Module& module, uint32_t type, llvm::Constant* name,
                           llvm::Constant* file, llvm::Constant* rules, uint32_t line);

/// As in `'forward' (model.cpp:12)`.
std::string describeSite(const llvm::Value& site);

class Hooks {
 public:
  explicit Hooks(llvm::Module& module);

  /// Tests the flag that guards ranges, or the one that guards all other sites.
  llvm::Value* isOn(Builder& builder, bool isRange) const;
  llvm::Value* areShapesOn(Builder& builder) const;

  /// Opens a site that has no description, and returns the token for `close`.
  llvm::Value* open(Builder& builder, bool isRange, llvm::Value* site) const;
  void close(Builder& builder, bool isRange, llvm::Value* token) const;

  llvm::Value* describe(Builder& builder, llvm::Value* site) const;
  llvm::Value* enter(Builder& builder, llvm::Value* site, llvm::Value* describer) const;

  llvm::Value* checkpoint(Builder& builder) const;
  void unwind(Builder& builder, llvm::Value* checkpoint) const;

  /// Returns whether the runtime agrees.
  llvm::Value* request(Builder& builder, autoprof_frame_request request, uint64_t bytes) const;

 private:
  llvm::Value* testFlag(Builder& builder, size_t offset) const;

  llvm::GlobalVariable* state_;
};

}  // namespace autoprof
