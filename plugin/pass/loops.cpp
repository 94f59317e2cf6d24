#include "pass/loops.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include "pass/effects.h"
#include "pass/hooks.h"
#include "pass/probes.h"

namespace autoprof {
namespace {

bool isInForcedLoop(const llvm::BasicBlock& block, const llvm::LoopInfo& loops) {
  for (const llvm::Loop* loop = loops.getLoopFor(&block); loop; loop = loop->getParentLoop()) {
    if (llvm::hasVectorizeTransformation(loop) == llvm::TM_ForcedByUser ||
        llvm::hasDistributeTransformation(loop) == llvm::TM_ForcedByUser ||
        llvm::hasUnrollAndJamTransformation(loop) == llvm::TM_ForcedByUser)
      return true;
  }
  return false;
}

}  // namespace

bool clearLoopsWithPragmas(llvm::Function& function, llvm::FunctionAnalysisManager& analyses,
                           const Warn& warn) {
  const auto endsLoop = [](const llvm::BasicBlock& block) {
    return block.getTerminator()->hasMetadata(llvm::LLVMContext::MD_loop);
  };
  if (llvm::none_of(function, endsLoop)) return false;
  const auto warnOf = [&](const Probe& open) {
    warn(describeSite(*open.call->getArgOperand(0)) +
         " is not recorded for each pass of a loop that a pragma asks to vectorise or transform, "
         "since it would prevent that; mark a block around the loop");
  };
  const llvm::LoopInfo& loops = analyses.getResult<llvm::LoopAnalysis>(function);
  llvm::SmallVector<Probe> opens;
  bool hasChanged = false;
  for (llvm::BasicBlock& block : function) {
    if (!isInForcedLoop(block, loops)) continue;
    for (llvm::Instruction& instruction : block) {
      const auto probe = asProbe(instruction);
      if (probe && probe->kind == Probe::Kind::Open) opens.push_back(*probe);
      if (!hasEffectsOnlyByProbes(instruction)) continue;
      // A call that is not inlined can then still be hoisted out of the loop.
      auto& call = llvm::cast<llvm::CallInst>(instruction);
      declareEffects(call, effectsWithoutProbes(call.getCalledFunction()));
      const llvm::SmallVector<Probe> inside = findProbes(*call.getCalledFunction());
      if (!inside.empty() && inside.front().kind == Probe::Kind::Open) warnOf(inside.front());
      hasChanged = true;
    }
  }
  llvm::for_each(opens, warnOf);
  if (!opens.empty()) eraseOpens(function, opens);
  return hasChanged || !opens.empty();
}

}  // namespace autoprof
