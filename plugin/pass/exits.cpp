#include "pass/exits.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/EscapeEnumerator.h>

#include "pass/probes.h"

namespace autoprof {
namespace {

constexpr char kCPersonality[] = "__gcc_personality_v0";
constexpr char kCxxPersonality[] = "__gxx_personality_v0";

bool callsUnknownThrower(const llvm::Function& function) {
  return llvm::any_of(llvm::instructions(function), [](const llvm::Instruction& instruction) {
    const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    if (!call || call->doesNotThrow()) return false;
    const llvm::Function* callee = call->getCalledFunction();
    return !callee || callee->isDeclaration() || callee->isInterposable();
  });
}

bool hasPersonality(const llvm::Function& function, llvm::StringRef name) {
  return function.hasPersonalityFn() &&
         function.getPersonalityFn()->stripPointerCasts()->getName() == name;
}

void setPersonality(llvm::Function& function, llvm::StringRef name) {
  auto* type = llvm::FunctionType::get(llvm::Type::getInt32Ty(function.getContext()), true);
  function.setPersonalityFn(llvm::cast<llvm::Constant>(
      function.getParent()->getOrInsertFunction(name, type).getCallee()));
}

bool needsCxxPersonality(llvm::Function& function) {
  bool hasPads = false;
  for (const llvm::BasicBlock& block : function) {
    const llvm::LandingPadInst* pad = block.getLandingPadInst();
    if (pad && pad->getNumClauses() > 0) return true;
    hasPads |= pad != nullptr;
  }
  return hasPads && findProbes(function).empty();
}

}  // namespace

llvm::SmallPtrSet<const llvm::Function*, 32> findThrowingFunctions(const llvm::Module& module) {
  llvm::SmallPtrSet<const llvm::Function*, 32> throwing;
  llvm::SmallVector<const llvm::Function*> pending;
  const auto add = [&](const llvm::Function& function) {
    if (!function.doesNotThrow() && throwing.insert(&function).second) pending.push_back(&function);
  };
  for (const llvm::Function& function : module) {
    if (callsUnknownThrower(function)) add(function);
  }
  while (!pending.empty()) {
    for (const llvm::Use& use : pending.pop_back_val()->uses()) {
      const auto* call = llvm::dyn_cast<llvm::CallBase>(use.getUser());
      if (call && call->isCallee(&use)) add(*call->getFunction());
    }
  }
  return throwing;
}

llvm::SmallVector<llvm::Instruction*> findExits(llvm::Function& function, bool mayThrow) {
  const bool hadPersonality = function.hasPersonalityFn();
  if (mayThrow) {
    // Unwinding passes by a landing pad that has only `catch` clauses if none of them matches.
    for (llvm::BasicBlock& block : function) {
      if (llvm::LandingPadInst* pad = block.getLandingPadInst()) pad->setCleanup(true);
    }
  }
  llvm::SmallVector<llvm::Instruction*> exits;
  llvm::EscapeEnumerator escapes(function, "autoprof.unwind", /*HandleExceptions=*/mayThrow);
  while (llvm::IRBuilder<>* exit = escapes.Next()) exits.push_back(&*exit->GetInsertPoint());

  // The enumerator picks C's personality, with which the function could not be inlined into a
  // caller that has another.
  const llvm::Function* cxx = function.getParent()->getFunction(kCxxPersonality);
  if (!hadPersonality && function.hasPersonalityFn() && cxx && cxx->isConstantUsed())
    setPersonality(function, kCxxPersonality);
  return exits;
}

void dropCxxPersonalityIfUnneeded(llvm::Module& module) {
  llvm::SmallVector<llvm::Function*> users;
  for (llvm::Function& function : module) {
    if (!hasPersonality(function, kCxxPersonality)) continue;
    if (needsCxxPersonality(function)) return;
    users.push_back(&function);
  }
  for (llvm::Function* function : users) setPersonality(*function, kCPersonality);
}

}  // namespace autoprof
