// Emits tests of the flags and calls of the hooks in abi.h.
#pragma once

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include <cstddef>

#include "autoprof/abi.h"
#include "pass/marks.h"

namespace autoprof {

/// Inserts before an instruction, and gives what it inserts a location even if that one has none.
class Builder : public llvm::IRBuilder<> {
 public:
  explicit Builder(llvm::Instruction* before);
  explicit Builder(llvm::BasicBlock* block) : IRBuilder(block) {}

  llvm::PointerType* pointerType();
  llvm::Value* asPointer(llvm::Value* value) { return CreatePointerCast(value, pointerType()); }
  llvm::Value* loadField(llvm::Type* type, llvm::Value* base, size_t offset);
  /// Calls the function pointer at an offset from `base`. The function must not throw.
  llvm::Value* callField(llvm::Type* result, llvm::Value* base, size_t offset,
                         llvm::ArrayRef<llvm::Value*> arguments);

  /// Emits `if (condition) body()`, and returns what the body does, or zero where it did not run.
  /// The body may return null, and so does this then.
  llvm::Value* when(llvm::Value* condition, llvm::function_ref<llvm::Value*(Builder&)> body);
  /// The same, laid out for a condition that is false in an idle program.
  llvm::Value* rarely(llvm::Value* condition, llvm::function_ref<llvm::Value*(Builder&)> body);

  /// Emits `if (condition) return body()`, for the same kind of condition.
  void returnIf(llvm::Value* condition, llvm::function_ref<llvm::Value*(Builder&)> body);

 private:
  llvm::Value* branch(llvm::Value* condition, llvm::MDNode* weights,
                      llvm::function_ref<llvm::Value*(Builder&)> body);
};

/// A stack slot in the function that `builder` is in.
llvm::AllocaInst* createSlot(Builder& builder, llvm::Type* type);

class Hooks {
 public:
  explicit Hooks(llvm::Module& module);

  /// Tests the flag that guards sites of this type.
  llvm::Value* isOn(Builder& builder, autoprof_site_type type) const;
  llvm::Value* areShapesOn(Builder& builder) const;

  /// Opens a site that has no description, and returns the token for `close`.
  llvm::Value* open(Builder& builder, const MarkedSite& site) const;
  void close(Builder& builder, const MarkedSite& site, llvm::Value* token) const;

  llvm::Value* describe(Builder& builder, llvm::Value* record) const;
  llvm::Value* enter(Builder& builder, llvm::Value* record, llvm::Value* describer) const;
  void leave(Builder& builder, llvm::Value* token) const;

  llvm::Value* checkpoint(Builder& builder) const;
  void unwind(Builder& builder, llvm::Value* checkpoint) const;

 private:
  llvm::Value* testFlag(Builder& builder, size_t offset) const;

  llvm::GlobalVariable* state_;
};

}  // namespace autoprof
