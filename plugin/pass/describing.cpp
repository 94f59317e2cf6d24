#include "pass/describing.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/InstIterator.h>

#include "compat.h"

namespace autoprof {
namespace {

using Constants = llvm::SetVector<llvm::Constant*>;

/// Adds all that the members refer to, directly or not, except for what is in `known`.
void addReferences(Constants& reached, const Constants& known) {
  const auto addOperands = [&](llvm::User& user) {
    for (llvm::Value* operand : user.operand_values()) {
      auto* constant = llvm::dyn_cast_or_null<llvm::Constant>(operand);
      if (constant && !llvm::isa<llvm::ConstantData>(constant) && !known.contains(constant))
        reached.insert(constant);
    }
  };
  for (size_t i = 0; i < reached.size(); ++i) {  // NOLINT(modernize-loop-convert): it grows
    addOperands(*reached[i]);
    if (auto* function = llvm::dyn_cast<llvm::Function>(reached[i]))
      llvm::for_each(llvm::instructions(function), addOperands);
  }
}

Constants findUsedByProgram(llvm::Module& module) {
  Constants used;
  for (llvm::GlobalValue& global : module.global_values()) {
    if (!global.isDeclaration() && !global.isDiscardableIfUnused()) used.insert(&global);
  }
  addReferences(used, {});
  return used;
}

/// A weak reference takes nothing out of an archive, so those to the toolchain stay strong.
bool mayBeUndefined(const llvm::GlobalValue& symbol) {
  constexpr llvm::StringLiteral kToolchainPrefixes[] = {
      "llvm.",           "__",  "_ZSt", "_ZNSt", "_ZNKSt", "_ZTVSt", "_ZTISt",
      "_ZTVN10__cxxabi", "_Zn", "_Zd"};
  const llvm::StringRef name = symbol.getName();
  return symbol.isDeclaration() && !symbol.isThreadLocal() &&
         llvm::none_of(kToolchainPrefixes,
                       [&](llvm::StringRef prefix) { return compat::startsWith(name, prefix); });
}

/// Handing out the address of a parameter's slot would keep that parameter out of registers in the
/// whole function. Only types that can be copied bytewise are passed in such a slot.
llvm::Value* addressOfCopy(Builder& builder, llvm::Value* address) {
  auto* slot = llvm::dyn_cast<llvm::AllocaInst>(address->stripPointerCasts());
  if (!slot) return address;
  llvm::AllocaInst* copy = createSlot(builder, slot->getAllocatedType());
  copy->setAlignment(slot->getAlign());
  const uint64_t size =
      slot->getModule()->getDataLayout().getTypeAllocSize(slot->getAllocatedType());
  builder.CreateMemCpy(copy, copy->getAlign(), slot, slot->getAlign(), size);
  return builder.asPointer(copy);
}

/// While an abstract class is being made or destroyed, its `name()` may be a pure virtual function.
void returnBeforePureVirtualCalls(llvm::Function& accessors) {
  llvm::SmallVector<llvm::CallBase*, 1> calls;
  for (llvm::Instruction& instruction : llvm::instructions(accessors)) {
    auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    if (call && call->isIndirectCall()) calls.push_back(call);
  }
  for (llvm::CallBase* call : calls) {
    Builder builder(call);
    llvm::Value* pure = accessors.getParent()
                            ->getOrInsertFunction("__cxa_pure_virtual", builder.getVoidTy())
                            .getCallee();
    builder.returnIf(
        builder.CreateICmpEQ(builder.asPointer(call->getCalledOperand()), builder.asPointer(pure)),
        [](Builder& /*builder*/) { return nullptr; });
  }
}

bool mayGiveLabel(const MarkedArgument& argument) {
  return argument.isThis || argument.describer;
}

}  // namespace

Describing::Describing(llvm::Module& module, llvm::ArrayRef<MarkedFunction> functions,
                       const Hooks& hooks)
    : hooks_(hooks) {
  // An accessor may be declared and defined nowhere, which is valid as long as nothing calls it.
  Constants used;
  for (const MarkedFunction& marked : functions) {
    for (const MarkedArgument& argument : marked.arguments) {
      if (!argument.accessors || !optionalSymbols_.try_emplace(argument.accessors).second) continue;
      returnBeforePureVirtualCalls(*argument.accessors);
      if (used.empty()) used = findUsedByProgram(module);
      Constants needed;
      needed.insert(argument.accessors);
      addReferences(needed, used);
      auto& optional = optionalSymbols_[argument.accessors];
      for (llvm::Constant* constant : needed) {
        auto* symbol = llvm::dyn_cast<llvm::GlobalValue>(constant);
        if (!symbol || !mayBeUndefined(*symbol)) continue;
        symbol->setLinkage(llvm::GlobalValue::ExternalWeakLinkage);
        symbol->setDSOLocal(false);
        optional.push_back(symbol);
      }
    }
  }
}

llvm::Value* Describing::open(Builder& builder, const MarkedSite& site,
                              llvm::ArrayRef<MarkedArgument> arguments) const {
  const auto openDescribed = [&](Builder& described) {
    llvm::SmallVector<llvm::Value*> addresses;
    for (const MarkedArgument& argument : arguments)
      addresses.push_back(addressOfCopy(described, argument.address));
    return described.CreateCall(
        createOpener(*described.GetInsertBlock()->getParent(), site, arguments), addresses);
  };
  if (llvm::any_of(arguments, mayGiveLabel)) return openDescribed(builder);

  llvm::Value* areShapesOn = hooks_.areShapesOn(builder);
  llvm::Value* described = builder.when(areShapesOn, openDescribed);
  llvm::Value* plain = builder.when(builder.CreateNot(areShapesOn),
                                    [&](Builder& off) { return hooks_.open(off, site); });
  return builder.CreateSelect(areShapesOn, described, plain);
}

llvm::Function* Describing::createOpener(llvm::Function& caller, const MarkedSite& site,
                                         llvm::ArrayRef<MarkedArgument> arguments) const {
  llvm::LLVMContext& context = caller.getContext();
  const llvm::SmallVector<llvm::Type*> addresses(arguments.size(),
                                                 arguments.front().address->getType());
  llvm::Function* opener = llvm::Function::createWithDefaultAttr(
      llvm::FunctionType::get(llvm::Type::getInt32Ty(context), addresses, /*isVarArg=*/false),
      llvm::GlobalValue::InternalLinkage, 0, "autoprof.describe", caller.getParent());
  opener->setDoesNotThrow();
  opener->addFnAttr(llvm::Attribute::NoInline);
  // Accessors are inlined only into a function that agrees with them on these.
  const MarkedArgument& first = arguments.front();
  const llvm::Function* model = first.accessors ? first.accessors : first.describer;
  for (const char* name : {"target-cpu", "target-features", "tune-cpu"}) {
    if (model->hasFnAttribute(name)) opener->addFnAttr(model->getFnAttribute(name));
  }

  llvm::ReturnInst* exit = Builder(llvm::BasicBlock::Create(context, "", opener))
                               .CreateRet(llvm::UndefValue::get(opener->getReturnType()));
  Builder builder(exit);
  llvm::Value* describer = hooks_.describe(builder, site.record);
  builder.when(builder.CreateIsNotNull(describer), [&](Builder& wanted) {
    for (unsigned i = 0; i < arguments.size(); ++i)
      describeArgument(wanted, arguments[i], opener->getArg(i), describer);
    return nullptr;
  });
  exit->setOperand(0, hooks_.enter(builder, site.record, describer));
  return opener;
}

void Describing::describeArgument(Builder& builder, const MarkedArgument& argument,
                                  llvm::Value* address, llvm::Value* describer) const {
  llvm::Value* wantsShapes = builder.CreateIsNotNull(builder.loadField(
      builder.getInt32Ty(), describer, offsetof(autoprof_describer, wants_shapes)));
  const auto startParameter = [&](Builder& on) {
    on.callField(on.getVoidTy(), describer, offsetof(autoprof_describer, parameter),
                 {describer, argument.name, argument.type});
    return nullptr;
  };
  if (argument.describer) {
    builder.when(wantsShapes, startParameter);
    builder.CreateCall(argument.describer, {address, describer});
    return;
  }

  llvm::Value* isWanted = argument.isThis ? builder.getTrue() : wantsShapes;
  for (llvm::GlobalValue* symbol : optionalSymbols_.lookup(argument.accessors))
    isWanted = builder.CreateAnd(isWanted, builder.CreateIsNotNull(symbol));
  builder.when(isWanted, [&](Builder& on) {
    if (!argument.isThis) startParameter(on);
    on.CreateCall(argument.accessors, {address, describer});
    return nullptr;
  });
}

}  // namespace autoprof
