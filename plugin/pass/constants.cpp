#include "pass/constants.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

namespace autoprof {
namespace {

/// The letters from I to P are immediates on every target.
bool isImmediateCode(llvm::StringRef code) {
  return code.size() == 1 && llvm::StringRef("inseZIJKLMNOP").contains(code.front());
}

bool hasComputedImmediate(const llvm::CallBase& call) {
  const auto* assembly = llvm::dyn_cast<llvm::InlineAsm>(call.getCalledOperand());
  if (!assembly) return false;
  unsigned index = 0;
  for (const llvm::InlineAsm::ConstraintInfo& operand : assembly->ParseConstraints()) {
    if (!operand.hasArg()) continue;
    if (!llvm::isa<llvm::Constant>(call.getArgOperand(index++)) && !operand.Codes.empty() &&
        llvm::all_of(operand.Codes, isImmediateCode))
      return true;
  }
  return false;
}

}  // namespace

bool needsConstants(const llvm::Function& function) {
  llvm::SetVector<const llvm::Function*> bodies;
  bodies.insert(&function);
  for (size_t i = 0; i < bodies.size(); ++i) {  // NOLINT(modernize-loop-convert): it grows
    for (const llvm::Instruction& instruction : llvm::instructions(*bodies[i])) {
      const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
      if (!call) continue;
      if (hasComputedImmediate(*call) || call->hasFnAttr("dontcall-error")) return true;
      // The C library's fortified wrappers have no body of their own, and work without constants.
      const llvm::Function* callee = call->getCalledFunction();
      if (callee && call->hasFnAttr(llvm::Attribute::AlwaysInline) &&
          !callee->isDeclarationForLinker() && !callee->getName().contains(".inline"))
        bodies.insert(callee);
    }
  }
  return false;
}

bool testsForConstants(const llvm::Function& function) {
  return llvm::any_of(llvm::instructions(function), [](const llvm::Instruction& instruction) {
    const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
    return call && call->getIntrinsicID() == llvm::Intrinsic::is_constant;
  });
}

bool mayNeedInlining(const llvm::Function& function) {
  return function.hasAvailableExternallyLinkage() || needsConstants(function) ||
         testsForConstants(function);
}

}  // namespace autoprof
