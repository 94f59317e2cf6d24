#include "pass/functions.h"

#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/EscapeEnumerator.h>

#include "compat.h"

namespace autoprof {
namespace {

/// Moves the stack slots to the front, so that the entry block can be split behind them.
/// Returns the first instruction that follows.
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

bool mayTakeTime(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  return instruction.isTerminator() || (call && !llvm::isa<llvm::IntrinsicInst>(call));
}

/// A constructor's markers follow its member initialisers, which the range has to cover as well.
/// An address is a stack slot, or a load of one, so it can be computed again earlier.
llvm::Value* recomputeBefore(llvm::Value* address, llvm::Instruction* position) {
  auto* instruction = llvm::dyn_cast<llvm::Instruction>(address);
  if (!instruction ||
      (instruction->getParent() == position->getParent() && instruction->comesBefore(position)))
    return address;
  llvm::Instruction* copy = instruction->clone();
  for (llvm::Use& operand : copy->operands()) operand.set(recomputeBefore(operand, position));
  return Builder(position).Insert(copy);
}

void withdrawPurity(llvm::Function& function) {
  for (const llvm::Attribute::AttrKind promise : compat::kMemoryAttributes) {
    if (!function.hasFnAttribute(promise)) continue;
    function.removeFnAttr(promise);
    for (llvm::User* user : function.users()) {
      auto* call = llvm::dyn_cast<llvm::CallBase>(user);
      if (call && call->getCalledFunction() == &function) call->removeFnAttr(promise);
    }
  }
}

bool mayDefineLabel(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  const auto* assembly = call ? llvm::dyn_cast<llvm::InlineAsm>(call->getCalledOperand()) : nullptr;
  return assembly && llvm::StringRef(assembly->getAsmString()).contains(':');
}

/// The tests at entry and exit invite the optimiser to repeat a short body for each outcome.
void keepLabelsUnique(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (mayDefineLabel(instruction)) llvm::cast<llvm::CallBase>(instruction).setConvergent();
  }
}

bool behavesTheSameInCopy(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  if (!call) return true;
  const llvm::Intrinsic::ID intrinsic = call->getIntrinsicID();
  return !mayDefineLabel(*call) && !call->cannotDuplicate() &&
         intrinsic != llvm::Intrinsic::returnaddress && intrinsic != llvm::Intrinsic::frameaddress;
}

/// A copy leaves one test in the idle function, where instrumenting in place leaves two and a saved
/// register. It also doubles the code, which only functions chosen one by one can afford.
bool deservesCopy(const MarkedFunction& marked) {
  const llvm::Function& function = *marked.function;
  return llvm::any_of(marked.sites, [](const MarkedSite& site) { return site.isByAttribute; }) &&
         !function.isVarArg() && !function.hasOptNone() &&
         !function.hasFnAttribute(llvm::Attribute::AlwaysInline) &&
         llvm::none_of(function, [](const auto& block) { return block.hasAddressTaken(); }) &&
         llvm::all_of(llvm::instructions(function), behavesTheSameInCopy);
}

llvm::Function* createCopy(llvm::Function& function, llvm::ValueToValueMapTy& values) {
  llvm::Function* copy = llvm::CloneFunction(&function, values);
  copy->setName(function.getName() + ".autoprof");
  // Not cold, which would change the code that is being timed.
  copy->addFnAttr(llvm::Attribute::NoInline);
  copy->setComdat(nullptr);
  // UBSan's signature for indirect calls, which is relative to the original.
  copy->setPrologueData(nullptr);
  if (function.hasLinkOnceODRLinkage()) {
    copy->setVisibility(llvm::GlobalValue::HiddenVisibility);
    copy->setComdat(function.getParent()->getOrInsertComdat(copy->getName()));
  } else {
    copy->setLinkage(llvm::GlobalValue::InternalLinkage);
  }
  return copy;
}

void divertToCopy(llvm::Function& function, llvm::Function& copy, autoprof_site_type guard,
                  const Hooks& hooks) {
  const bool mustTailCall =
      llvm::any_of(function, [](const auto& block) { return block.getTerminatingMustTailCall(); });
  Builder builder(gatherSlots(function));
  builder.returnIf(hooks.isOn(builder, guard), [&](Builder& on) {
    llvm::CallInst* call = on.CreateCall(
        &copy, llvm::SmallVector<llvm::Value*>(llvm::make_pointer_range(function.args())));
    call->setCallingConv(copy.getCallingConv());
    call->setAttributes(copy.getAttributes().removeFnAttributes(copy.getContext()));
    if (mustTailCall) call->setTailCallKind(llvm::CallInst::TCK_MustTail);
    return call;
  });
}

/// The returns, the tail calls, and the places from which an exception leaves.
llvm::SmallVector<llvm::Instruction*> findExits(llvm::Function& function, bool isCxx) {
  const bool hadPersonality = function.hasPersonalityFn();
  if (!function.doesNotThrow()) {
    // Unwinding passes by a landing pad that has only `catch` clauses if none of them matches.
    for (llvm::BasicBlock& block : function) {
      if (llvm::LandingPadInst* pad = block.getLandingPadInst()) pad->setCleanup(true);
    }
  }
  llvm::SmallVector<llvm::Instruction*> exits;
  llvm::EscapeEnumerator escapes(function, "autoprof.unwind");
  while (llvm::IRBuilder<>* exit = escapes.Next()) exits.push_back(&*exit->GetInsertPoint());

  // The enumerator picks C's personality, with which the function could not be inlined into C++.
  if (isCxx && !hadPersonality && function.hasPersonalityFn()) {
    auto* type = llvm::FunctionType::get(llvm::Type::getInt32Ty(function.getContext()), true);
    llvm::Value* personality =
        function.getParent()->getOrInsertFunction("__gxx_personality_v0", type).getCallee();
    function.setPersonalityFn(llvm::cast<llvm::Constant>(personality));
  }
  return exits;
}

/// Instruments one body: the function's own, or that of its copy.
class BodyInstrumenter {
 public:
  BodyInstrumenter(const MarkedFunction& marked, const Hooks& hooks, const Describing& describing)
      : marked_(marked), hooks_(hooks), describing_(describing) {}

  /// Leaves out the tests of the flag that guards sites of this type.
  void assumeOn(autoprof_site_type type) {
    (type == AUTOPROF_SITE_RANGE ? areRangesOn_ : areStepsOn_) = true;
  }

  void run(bool isCxx) {
    const llvm::SmallVector<llvm::Instruction*> exits = findExits(*marked_.function, isCxx);
    llvm::SmallVector<llvm::Value*, 2> tokens;
    Builder atEntry(marked_.entry);
    for (const MarkedSite& site : marked_.sites)
      tokens.push_back(site.type == AUTOPROF_SITE_STEP_END ? nullptr : open(atEntry, site));

    for (llvm::Instruction* exit : exits) {
      Builder atExit(exit);
      for (size_t i = marked_.sites.size(); i-- > 0;) {
        const MarkedSite& site = marked_.sites[i];
        if (site.type == AUTOPROF_SITE_STEP_END) {
          if (!llvm::isa<llvm::ResumeInst>(exit)) endStep(atExit, site);
        } else if (site.type != AUTOPROF_SITE_STEP_BEGIN) {
          close(atExit, site, tokens[i]);
        }
      }
    }
  }

 private:
  bool isKnownOn(const MarkedSite& site) const {
    return site.type == AUTOPROF_SITE_RANGE ? areRangesOn_ : areStepsOn_;
  }

  llvm::Value* ifOn(Builder& builder, const MarkedSite& site,
                    llvm::function_ref<llvm::Value*(Builder&)> body) const {
    return isKnownOn(site) ? body(builder) : builder.rarely(hooks_.isOn(builder, site.type), body);
  }

  llvm::Value* open(Builder& builder, const MarkedSite& site) const {
    return ifOn(builder, site, [&](Builder& on) {
      return marked_.arguments.empty() ? hooks_.open(on, site)
                                       : describing_.open(on, site, marked_.arguments);
    });
  }

  void close(Builder& builder, const MarkedSite& site, llvm::Value* token) const {
    const auto body = [&](Builder& on) {
      hooks_.close(on, site, token);
      return nullptr;
    };
    if (isKnownOn(site)) {
      body(builder);
    } else {
      builder.rarely(builder.CreateIsNotNull(token), body);
    }
  }

  /// Not described: by now the arguments may be gone.
  void endStep(Builder& builder, const MarkedSite& site) const {
    ifOn(builder, site, [&](Builder& on) { return hooks_.open(on, site); });
  }

  const MarkedFunction& marked_;
  const Hooks& hooks_;
  const Describing& describing_;
  bool areRangesOn_ = false;
  bool areStepsOn_ = false;
};

}  // namespace

void prepareEntry(MarkedFunction& marked) {
  if (marked.sites.empty()) return;
  llvm::Instruction* position = gatherSlots(*marked.function);
  while (!mayTakeTime(*position)) position = position->getNextNode();
  for (MarkedArgument& argument : marked.arguments)
    argument.address = recomputeBefore(argument.address, position);
  // A block of its own, since the instruction may be a marker, or a call that becomes an invoke.
  llvm::BasicBlock* prologue = position->getParent();
  prologue->splitBasicBlock(position);
  marked.entry = prologue->getTerminator();
}

void instrumentFunction(const MarkedFunction& marked, const Hooks& hooks,
                        const Describing& describing, bool isCxx) {
  withdrawPurity(*marked.function);
  keepLabelsUnique(*marked.function);
  if (marked.sites.empty()) return;
  if (!deservesCopy(marked)) {
    BodyInstrumenter(marked, hooks, describing).run(isCxx);
    return;
  }

  llvm::ValueToValueMapTy values;
  MarkedFunction copy = marked;
  copy.function = createCopy(*marked.function, values);
  copy.entry = llvm::cast<llvm::Instruction>(values[marked.entry]);
  for (MarkedArgument& argument : copy.arguments) argument.address = values[argument.address];

  // Ranges come last among the sites, and are on only when steps are.
  const autoprof_site_type guard = marked.sites.front().type;
  BodyInstrumenter instrumenter(copy, hooks, describing);
  instrumenter.assumeOn(guard);
  instrumenter.run(isCxx);
  divertToCopy(*marked.function, *copy.function, guard, hooks);
}

}  // namespace autoprof
