#include "pass/locals.h"

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Scalar/InstSimplifyPass.h>

#include "compat.h"
#include "pass/effects.h"
#include "pass/hooks.h"
#include "pass/tails.h"

namespace autoprof {
namespace {

/// What it costs that only descriptions keep a local in memory.
enum class Cost {
  None,
  /// The local is large, or holds an address that the optimiser then cannot do away with.
  Frame,
  /// It holds the address of another local, so no later call is a tail call.
  TailCalls,
};

Cost costOfDescribing(llvm::Value* argument) {
  if (!isLocal(argument)) return Cost::None;
  constexpr uint64_t kLargeLocalBytes = 256;
  auto* local = llvm::cast<llvm::AllocaInst>(llvm::getUnderlyingObject(argument));
  const llvm::DataLayout& layout = local->getModule()->getDataLayout();
  const bool isLarge =
      layout.getTypeAllocSize(local->getAllocatedType()).getKnownMinValue() > kLargeLocalBytes;
  Cost cost = isLarge ? Cost::Frame : Cost::None;
  llvm::SmallVector<llvm::Value*> addresses{local};
  while (!addresses.empty()) {
    for (llvm::User* user : addresses.pop_back_val()->users()) {
      auto* instruction = llvm::cast<llvm::Instruction>(user);
      if (llvm::isa<llvm::GetElementPtrInst, llvm::BitCastInst>(user)) {
        addresses.push_back(user);
      } else if (const auto* store = llvm::dyn_cast<llvm::StoreInst>(user)) {
        if (!isLocal(store->getPointerOperand())) return Cost::None;
        if (llvm::isNoAliasCall(store->getValueOperand())) cost = std::max(cost, Cost::Frame);
        if (isLocal(store->getValueOperand())) cost = Cost::TailCalls;
      } else if (!llvm::isa<llvm::LoadInst, llvm::IntrinsicInst>(user) && !asProbe(*instruction)) {
        return Cost::None;
      }
    }
  }
  return cost;
}

bool callsItself(const llvm::Function& function) {
  return llvm::any_of(function.users(), [&](const llvm::User* user) {
    const auto* call = llvm::dyn_cast<llvm::CallBase>(user);
    return call && call->getFunction() == &function;
  });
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
  llvm::erase_if(opens, [&](const Probe& probe) {
    Cost cost = Cost::None;
    for (llvm::Value* argument : probe.call->args())
      cost = std::max(cost, costOfDescribing(argument));
    if (cost == Cost::Frame) return !callsItself(function);
    return cost == Cost::None ||
           !mayEndInRecursion(function, analyses.getResult<llvm::TargetLibraryAnalysis>(function));
  });
  if (opens.empty()) return false;

  for (const Probe& open : opens) {
    llvm::Value* site = open.call->getArgOperand(0);
    warn(describeSite(*site) +
         " has no label or shapes where it is inlined before a tail call or into a recursion: "
         "describing that local would make the stack grow; to have them, make it noinline");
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
