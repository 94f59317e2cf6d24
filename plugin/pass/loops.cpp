#include "pass/loops.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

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
  llvm::SmallVector<Probe> opens = findProbes(function);
  llvm::erase_if(opens, [&](const Probe& probe) {
    return probe.kind != Probe::Kind::Open ||
           !isInForcedLoop(*probe.call->getParent(),
                           analyses.getResult<llvm::LoopAnalysis>(function));
  });
  if (opens.empty()) return false;
  for (const Probe& open : opens) {
    warn(describeSite(*open.call->getArgOperand(0)) +
         " is not recorded in a loop that a pragma asks to vectorise or transform, since it would "
         "prevent that; mark a block around the loop");
  }
  eraseOpens(function, opens);
  return true;
}

}  // namespace autoprof
