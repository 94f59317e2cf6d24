#include "pass/builder.h"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compat.h"

namespace autoprof {

Builder::Builder(llvm::Instruction* before) : IRBuilder(before) {
  llvm::DISubprogram* scope = before->getFunction()->getSubprogram();
  if (scope && !getCurrentDebugLocation())
    SetCurrentDebugLocation(llvm::DILocation::get(getContext(), scope->getScopeLine(), 0, scope));
}

llvm::PointerType* Builder::pointerType() {
  return compat::pointerTo(getInt8Ty());
}

llvm::Value* Builder::fieldAddress(llvm::Type* type, llvm::Value* base, size_t offset) {
  return CreatePointerCast(CreateConstInBoundsGEP1_64(getInt8Ty(), asPointer(base), offset),
                           compat::pointerTo(type));
}

llvm::Value* Builder::loadField(llvm::Type* type, llvm::Value* base, size_t offset) {
  return CreateLoad(type, fieldAddress(type, base, offset));
}

llvm::Value* Builder::callField(llvm::Type* result, llvm::Value* base, size_t offset,
                                llvm::ArrayRef<llvm::Value*> arguments) {
  llvm::FunctionType* type = typeOfCall(result, arguments);
  llvm::CallInst* call =
      CreateCall(type, loadField(compat::pointerTo(type), base, offset), arguments);
  call->setDoesNotThrow();
  return call;
}

llvm::Value* Builder::when(llvm::Value* condition,
                           llvm::function_ref<llvm::Value*(Builder&)> body) {
  return branch(condition, nullptr, body);
}

llvm::Value* Builder::rarely(llvm::Value* condition,
                             llvm::function_ref<llvm::Value*(Builder&)> body) {
  return branch(condition, rareWeights(), body);
}

llvm::MDNode* Builder::rareWeights() {
  // The odds that __builtin_expect gives.
  return llvm::MDBuilder(getContext()).createBranchWeights(1, 2000);
}

void Builder::returnIf(llvm::Value* condition, llvm::function_ref<llvm::Value*(Builder&)> body) {
  llvm::Instruction* rejoin = nullptr;
  rarely(condition, [&](Builder& taken) {
    llvm::Value* result = body(taken);
    taken.CreateRet(result && !result->getType()->isVoidTy() ? result : nullptr);
    rejoin = &*taken.GetInsertPoint();
    return nullptr;
  });
  rejoin->eraseFromParent();
}

llvm::Value* Builder::branch(llvm::Value* condition, llvm::MDNode* weights,
                             llvm::function_ref<llvm::Value*(Builder&)> body) {
  const llvm::DebugLoc location = getCurrentDebugLocation();
  llvm::Instruction* next = &*GetInsertPoint();
  llvm::BasicBlock* skipping = next->getParent();
  llvm::Instruction* bodyEnd =
      llvm::SplitBlockAndInsertIfThen(condition, next, /*Unreachable=*/false, weights);
  SetInsertPoint(bodyEnd);
  SetCurrentDebugLocation(location);
  llvm::Value* value = body(*this);
  SetInsertPoint(next);
  SetCurrentDebugLocation(location);
  if (!value) return nullptr;
  llvm::PHINode* result = CreatePHI(value->getType(), 2);
  result->addIncoming(llvm::Constant::getNullValue(value->getType()), skipping);
  result->addIncoming(value, bodyEnd->getParent());
  return result;
}

llvm::FunctionType* typeOfCall(llvm::Type* result, llvm::ArrayRef<llvm::Value*> arguments) {
  llvm::SmallVector<llvm::Type*> parameters;
  for (const llvm::Value* argument : arguments) parameters.push_back(argument->getType());
  return llvm::FunctionType::get(result, parameters, /*isVarArg=*/false);
}

llvm::AllocaInst* createSlot(Builder& builder, llvm::Type* type) {
  llvm::BasicBlock& entry = builder.GetInsertBlock()->getParent()->getEntryBlock();
  return llvm::IRBuilder<>(&entry, entry.begin()).CreateAlloca(type);
}

llvm::Instruction* instructionAfter(llvm::CallBase& call) {
  auto* invoke = llvm::dyn_cast<llvm::InvokeInst>(&call);
  if (!invoke) return call.getNextNode();
  return &*llvm::SplitEdge(invoke->getParent(), invoke->getNormalDest())->getFirstInsertionPt();
}

void promiseNoCapture(llvm::CallInst& call, unsigned firstArgument) {
  for (unsigned i = firstArgument; i < call.arg_size(); ++i) {
    if (call.getArgOperand(i)->getType()->isPointerTy())
      call.addParamAttr(i, compat::noCapture(call.getContext()));
  }
}

llvm::Instruction* gatherSlots(llvm::Function& function) {
  llvm::BasicBlock& entry = function.getEntryBlock();
  llvm::Instruction* firstOther = nullptr;
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(entry)) {
    auto* slot = llvm::dyn_cast<llvm::AllocaInst>(&instruction);
    const bool isSlot = slot && slot->isStaticAlloca();
    if (!isSlot && !firstOther) firstOther = &instruction;
    if (isSlot && firstOther) slot->moveBefore(entry, firstOther->getIterator());
  }
  return firstOther;
}

uint64_t sizeOfSlots(const llvm::Function& function) {
  uint64_t bytes = 0;
  for (const llvm::Instruction& instruction : function.getEntryBlock()) {
    const auto* slot = llvm::dyn_cast<llvm::AllocaInst>(&instruction);
    if (!slot) continue;
    if (const auto bits = slot->getAllocationSizeInBits(function.getParent()->getDataLayout()))
      bytes += bits->getKnownMinValue() / 8;
  }
  return bytes;
}

}  // namespace autoprof
