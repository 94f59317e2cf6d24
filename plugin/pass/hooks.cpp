#include "pass/hooks.h"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compat.h"
#include "markers.h"

namespace autoprof {

Builder::Builder(llvm::Instruction* before) : IRBuilder(before) {
  llvm::DISubprogram* scope = before->getFunction()->getSubprogram();
  if (scope && !getCurrentDebugLocation())
    SetCurrentDebugLocation(llvm::DILocation::get(getContext(), scope->getScopeLine(), 0, scope));
}

llvm::PointerType* Builder::pointerType() {
  return compat::pointerTo(getInt8Ty());
}

llvm::Value* Builder::loadField(llvm::Type* type, llvm::Value* base, size_t offset) {
  llvm::Value* field = CreateConstInBoundsGEP1_64(getInt8Ty(), asPointer(base), offset);
  return CreateLoad(type, CreatePointerCast(field, compat::pointerTo(type)));
}

llvm::Value* Builder::callField(llvm::Type* result, llvm::Value* base, size_t offset,
                                llvm::ArrayRef<llvm::Value*> arguments) {
  llvm::SmallVector<llvm::Type*> parameters;
  for (const llvm::Value* argument : arguments) parameters.push_back(argument->getType());
  auto* type = llvm::FunctionType::get(result, parameters, /*isVarArg=*/false);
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
  // The odds that __builtin_expect gives.
  return branch(condition, llvm::MDBuilder(getContext()).createBranchWeights(1, 2000), body);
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

llvm::AllocaInst* createSlot(Builder& builder, llvm::Type* type) {
  llvm::BasicBlock& entry = builder.GetInsertBlock()->getParent()->getEntryBlock();
  return llvm::IRBuilder<>(&entry, entry.begin()).CreateAlloca(type);
}

Hooks::Hooks(llvm::Module& module) {
  auto* type =
      llvm::ArrayType::get(llvm::Type::getInt8Ty(module.getContext()), sizeof(autoprof_module));
  state_ = new llvm::GlobalVariable(module, type, /*isConstant=*/false,
                                    llvm::GlobalValue::ExternalLinkage, nullptr, guest::kModule);
  state_->setVisibility(llvm::GlobalValue::HiddenVisibility);
  state_->setAlignment(llvm::Align(alignof(autoprof_module)));
}

llvm::Value* Hooks::testFlag(Builder& builder, size_t offset) const {
  auto* flag = llvm::cast<llvm::LoadInst>(builder.loadField(builder.getInt8Ty(), state_, offset));
  // A plain load would be hoisted out of a worker's loop, which would then miss every window.
  // An atomic one would keep the optimiser from moving the program's own loads and stores past it.
  if (flag->getFunction()->hasFnAttribute(llvm::Attribute::SanitizeThread)) {
    flag->setAtomic(llvm::AtomicOrdering::Monotonic);
  } else {
    flag->setVolatile(true);
  }
  return builder.CreateIsNotNull(flag);
}

llvm::Value* Hooks::isOn(Builder& builder, autoprof_site_type type) const {
  return testFlag(builder, type == AUTOPROF_SITE_RANGE ? offsetof(autoprof_module, ranges_on)
                                                       : offsetof(autoprof_module, steps_on));
}

llvm::Value* Hooks::areShapesOn(Builder& builder) const {
  return testFlag(builder, offsetof(autoprof_module, shapes_on));
}

llvm::Value* Hooks::open(Builder& builder, const MarkedSite& site) const {
  if (site.type != AUTOPROF_SITE_RANGE)
    return enter(builder, site.record, llvm::Constant::getNullValue(builder.pointerType()));
  return builder.callField(builder.getInt32Ty(), state_, offsetof(autoprof_module, range_begin),
                           builder.asPointer(site.record));
}

void Hooks::close(Builder& builder, const MarkedSite& site, llvm::Value* token) const {
  if (site.type == AUTOPROF_SITE_RANGE) {
    builder.callField(builder.getVoidTy(), state_, offsetof(autoprof_module, range_end), token);
  } else {
    leave(builder, token);
  }
}

llvm::Value* Hooks::describe(Builder& builder, llvm::Value* record) const {
  return builder.callField(builder.pointerType(), state_, offsetof(autoprof_module, describe),
                           builder.asPointer(record));
}

llvm::Value* Hooks::enter(Builder& builder, llvm::Value* record, llvm::Value* describer) const {
  return builder.callField(builder.getInt32Ty(), state_, offsetof(autoprof_module, enter),
                           {builder.asPointer(record), describer});
}

void Hooks::leave(Builder& builder, llvm::Value* token) const {
  builder.callField(builder.getVoidTy(), state_, offsetof(autoprof_module, leave), token);
}

llvm::Value* Hooks::checkpoint(Builder& builder) const {
  return builder.callField(builder.getInt32Ty(), state_, offsetof(autoprof_module, checkpoint), {});
}

void Hooks::unwind(Builder& builder, llvm::Value* checkpoint) const {
  builder.callField(builder.getVoidTy(), state_, offsetof(autoprof_module, unwind), checkpoint);
}

}  // namespace autoprof
