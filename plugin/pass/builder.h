// An IR builder that can also emit small pieces of control flow, and other tools for editing IR.
#pragma once

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PassManager.h>

#include <cstddef>

namespace autoprof {

/// Inserts before an instruction, and gives what it inserts a location even if that one has none.
class Builder : public llvm::IRBuilder<> {
 public:
  explicit Builder(llvm::Instruction* before);
  explicit Builder(llvm::BasicBlock* block) : IRBuilder(block) {}

  llvm::PointerType* pointerType();
  llvm::Constant* nullPointer() { return llvm::Constant::getNullValue(pointerType()); }
  llvm::Value* asPointer(llvm::Value* value) { return CreatePointerCast(value, pointerType()); }
  llvm::Value* fieldAddress(llvm::Type* type, llvm::Value* base, size_t offset);
  llvm::Value* loadField(llvm::Type* type, llvm::Value* base, size_t offset);
  /// Calls the function pointer at an offset from `base`. The function must not throw.
  llvm::Value* callField(llvm::Type* result, llvm::Value* base, size_t offset,
                         llvm::ArrayRef<llvm::Value*> arguments);

  /// Emits `if (condition) body()`, and returns what the body does, or zero where it did not run.
  /// The body may return null, and so does this then.
  llvm::Value* when(llvm::Value* condition, llvm::function_ref<llvm::Value*(Builder&)> body);
  /// The same, laid out for a condition that is false in an idle program.
  llvm::Value* rarely(llvm::Value* condition, llvm::function_ref<llvm::Value*(Builder&)> body);

  /// Branch weights for that kind of condition.
  llvm::MDNode* rareWeights();

  /// Emits `if (condition) return body()`, for the same kind of condition.
  void returnIf(llvm::Value* condition, llvm::function_ref<llvm::Value*(Builder&)> body);

 private:
  llvm::Value* branch(llvm::Value* condition, llvm::MDNode* weights,
                      llvm::function_ref<llvm::Value*(Builder&)> body);
};

/// The type of a function that takes these arguments.
llvm::FunctionType* typeOfCall(llvm::Type* result, llvm::ArrayRef<llvm::Value*> arguments);

/// A stack slot in the function that `builder` is in.
llvm::AllocaInst* createSlot(Builder& builder, llvm::Type* type);

/// Where to insert what is to run once the call has returned. An invoke gets a block for that.
llvm::Instruction* instructionAfter(llvm::CallBase& call);

/// Promises that the call keeps none of its pointers. A local whose address is captured would keep
/// all later calls from being tail calls.
void promiseNoCapture(llvm::CallInst& call, unsigned firstArgument = 0);

/// Moves the stack slots to the front, so that the entry block can be split behind them.
/// Returns the first instruction that follows.
llvm::Instruction* gatherSlots(llvm::Function& function);

/// The size of the function's stack slots in bytes.
uint64_t sizeOfSlots(const llvm::Function& function);

/// Runs one of LLVM's passes from inside one of ours.
template <class Pass>
void runPass(Pass pass, llvm::Function& function, llvm::FunctionAnalysisManager& analyses) {
  analyses.invalidate(function, llvm::PreservedAnalyses::none());
  pass.run(function, analyses);
  analyses.invalidate(function, llvm::PreservedAnalyses::none());
}

}  // namespace autoprof
