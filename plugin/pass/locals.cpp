#include "pass/locals.h"

#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Scalar/InstSimplifyPass.h>

#include "compat.h"
#include "pass/hooks.h"
#include "pass/tails.h"

namespace autoprof {
namespace {

bool isLocal(const llvm::Value* pointer) {
  return pointer->getType()->isPointerTy() &&
         llvm::isa<llvm::AllocaInst>(llvm::getUnderlyingObject(pointer));
}

/// Whether only descriptions keep the local in memory, and it holds the address of another.
bool leaksLocalForDescriptions(llvm::Value* argument) {
  if (!isLocal(argument)) return false;
  bool holdsLocal = false;
  llvm::SmallVector<llvm::Value*> addresses{llvm::getUnderlyingObject(argument)};
  while (!addresses.empty()) {
    for (llvm::User* user : addresses.pop_back_val()->users()) {
      auto* instruction = llvm::cast<llvm::Instruction>(user);
      if (llvm::isa<llvm::GetElementPtrInst, llvm::BitCastInst>(user)) {
        addresses.push_back(user);
      } else if (const auto* store = llvm::dyn_cast<llvm::StoreInst>(user)) {
        if (!isLocal(store->getPointerOperand())) return false;
        holdsLocal |= isLocal(store->getValueOperand());
      } else if (!llvm::isa<llvm::LoadInst, llvm::IntrinsicInst>(user) && !asProbe(*instruction)) {
        return false;
      }
    }
  }
  return holdsLocal;
}

bool mayEndInRecursion(llvm::Function& function, const llvm::TargetLibraryInfo& library) {
  return llvm::any_of(llvm::instructions(function), [&](llvm::Instruction& instruction) {
    auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    llvm::LibFunc known{};
    if (!call || library.getLibFunc(*call, known)) return false;
    const auto tail = findTail(*call);
    return tail && (call->getCalledFunction() == &function || returnsResultOfCall(*tail));
  });
}

}  // namespace

bool freeDescribedLocals(llvm::Function& function, llvm::FunctionAnalysisManager& analyses,
                         const Warn& warn) {
  llvm::SmallVector<Probe> opens = findProbes(function);
  llvm::erase_if(opens, [](const Probe& probe) {
    return llvm::none_of(probe.call->args(), leaksLocalForDescriptions);
  });
  if (opens.empty() ||
      !mayEndInRecursion(function, analyses.getResult<llvm::TargetLibraryAnalysis>(function)))
    return false;

  for (const Probe& open : opens) {
    llvm::Value* site = open.call->getArgOperand(0);
    warn(describeSite(*site) +
         " has no label or shapes where it is inlined before a tail call: describing a local that "
         "points to another would make the stack grow; to have them, make it noinline");
    Builder builder(open.call);
    open.call->replaceAllUsesWith(emitOpen(builder, open.isRange, site));
    open.call->eraseFromParent();
  }
  runPass(compat::createSroaPass(), function, analyses);
  runPass(llvm::InstSimplifyPass(), function, analyses);
  runPass(compat::createSroaPass(), function, analyses);
  return true;
}

}  // namespace autoprof
