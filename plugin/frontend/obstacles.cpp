#include "frontend/obstacles.h"

#include <clang/AST/Attr.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/StmtCXX.h>
#include <clang/AST/StmtOpenMP.h>
#include <llvm/ADT/SetOperations.h>

namespace autoprof {
namespace {

/// What a part of a function holds.
struct Contents {
  /// Leaves out `excluded`, which may be null.
  void add(clang::Stmt& statement, const clang::Stmt* excluded) {
    if (&statement == excluded) return;
    addJumps(statement);
    suspends |= llvm::isa<clang::CoroutineSuspendExpr>(statement);
    hasDirective |= llvm::isa<clang::OMPExecutableDirective>(statement) &&
                    !llvm::isa<clang::OMPAtomicDirective, clang::OMPCriticalDirective,
                               clang::OMPFlushDirective, clang::OMPSimdDirective>(statement);
    if (const auto* attributed = llvm::dyn_cast<clang::AttributedStmt>(&statement))
      hasMustTail |= clang::hasSpecificAttr<clang::MustTailAttr>(attributed->getAttrs());
    for (clang::Stmt* child : childrenOf(statement)) add(*child, excluded);
  }

  void addJumps(const clang::Stmt& statement) {
    if (const auto* label = llvm::dyn_cast<clang::LabelStmt>(&statement)) {
      labels.insert(label->getDecl());
    } else if (llvm::isa<clang::SwitchCase>(statement)) {
      labels.insert(&statement);
    } else if (const auto* jump = llvm::dyn_cast<clang::GotoStmt>(&statement)) {
      targets.insert(jump->getLabel());
    } else if (const auto* choice = llvm::dyn_cast<clang::SwitchStmt>(&statement)) {
      for (const auto* each = choice->getSwitchCaseList(); each; each = each->getNextSwitchCase())
        targets.insert(each);
    } else if (const auto* address = llvm::dyn_cast<clang::AddrLabelExpr>(&statement)) {
      addressedLabels.insert(address->getLabel());
    } else if (const auto* assembly = llvm::dyn_cast<clang::GCCAsmStmt>(&statement)) {
      for (const clang::AddrLabelExpr* target : assembly->labels())
        indirectTargets.insert(target->getLabel());
    }
    hasComputedGoto |= llvm::isa<clang::IndirectGotoStmt>(statement);
  }

  /// Labels are LabelDecls and SwitchCases.
  using Labels = llvm::SmallPtrSet<const void*, 4>;

  Labels labels;
  Labels targets;
  /// Those of `asm goto` and computed gotos, which run no cleanups.
  Labels indirectTargets;
  Labels addressedLabels;
  bool hasComputedGoto = false;
  bool hasMustTail = false;
  bool suspends = false;
  /// Leaves out those that neither schedule tasks nor start threads.
  bool hasDirective = false;
};

bool intersect(const Contents::Labels& left, const Contents::Labels& right) {
  return llvm::any_of(left, [&](const void* label) { return right.contains(label); });
}

/// A `scan` that belongs to a loop further out, and divides that loop's body in two.
bool hasScan(clang::Stmt& statement) {
  if (llvm::isa<clang::OMPExecutableDirective>(statement))
    return llvm::isa<clang::OMPScanDirective>(statement);
  return llvm::any_of(childrenOf(statement), [](clang::Stmt* child) { return hasScan(*child); });
}

std::string findOpenMpObstacle(clang::Stmt& covered, const Contents& contents,
                               const Surroundings& surroundings) {
  if (surroundings.pendingLoops > 0)
    return "OpenMP merges the loops here into one nest; mark the innermost loop, or a block around "
           "the directive";
  if (surroundings.isTransformed && !llvm::isa<clang::CompoundStmt>(covered))
    return "OpenMP transforms this loop; put braces around its body";
  if (surroundings.isInAtomic)
    return "it is the operation of 'omp atomic'; mark a block around the directive";
  if (surroundings.isListOfSections) return "it is the list of 'omp sections'; mark each section";
  if (hasScan(covered)) return "'omp scan' divides it in two; mark a block on either side";
  if (surroundings.isInUntiedTask && contents.hasDirective)
    return "an untied task may move to another thread at the directive inside it; mark a block "
           "that holds no directive";
  if (surroundings.isInTarget && contents.hasDirective)
    return "it would hide the directive inside it from 'omp target'; mark a block that holds no "
           "directive, or one around the target";
  return "";
}

std::string findJumpObstacle(Contents& inside, Contents& outside) {
  for (Contents* side : {&inside, &outside}) {
    if (!side->hasComputedGoto) continue;
    llvm::set_union(side->indirectTargets, inside.addressedLabels);
    llvm::set_union(side->indirectTargets, outside.addressedLabels);
  }
  if (intersect(outside.targets, inside.labels) ||
      intersect(outside.indirectTargets, inside.labels))
    return "a goto or a case label jumps into it; mark a block around the jump as well";
  if (intersect(inside.indirectTargets, outside.labels))
    return "a computed goto or an 'asm goto' may jump out of it; mark a block around the labels as "
           "well";
  if (inside.hasMustTail) return "a musttail call leaves it; mark the function";
  return "";
}

}  // namespace

Surroundings Surroundings::inside(const clang::Stmt& statement) const {
  if (llvm::isa<clang::CapturedStmt, clang::AttributedStmt, clang::OMPCanonicalLoop>(statement))
    return *this;
  Surroundings result = *this;
  result.isListOfSections = false;
  result.isTransformed = isTransformed && pendingLoops > 0;
  if (pendingLoops > 0 && llvm::isa<clang::ForStmt, clang::CXXForRangeStmt>(statement))
    --result.pendingLoops;

  const auto* directive = llvm::dyn_cast<clang::OMPExecutableDirective>(&statement);
  if (!directive) return result;
  const clang::OpenMPDirectiveKind kind = directive->getDirectiveKind();
  if (const auto* nest = llvm::dyn_cast<clang::OMPLoopBasedDirective>(directive)) {
    result.pendingLoops = std::max(pendingLoops, nest->getLoopsNumber());
    result.isTransformed |= clang::isOpenMPLoopTransformationDirective(kind);
  } else if (clang::isOpenMPLoopTransformationDirective(kind)) {
    // It takes a sequence of loops apart, so nothing in it is safe.
    result.pendingLoops = UINT_MAX;
  }
  result.isInAtomic |= llvm::isa<clang::OMPAtomicDirective>(directive);
  result.isListOfSections =
      llvm::isa<clang::OMPSectionsDirective, clang::OMPParallelSectionsDirective>(directive);
  result.isInUntiedTask |= directive->hasClausesOfKind<clang::OMPUntiedClause>();
  result.isInTarget |= clang::isOpenMPTargetExecutionDirective(kind);
  return result;
}

llvm::SmallVector<clang::Stmt*> childrenOf(clang::Stmt& statement) {
  llvm::SmallVector<clang::Stmt*> children;
  if (auto* lambda = llvm::dyn_cast<clang::LambdaExpr>(&statement)) {
    children.append(lambda->capture_init_begin(), lambda->capture_init_end());
  } else if (auto* region = llvm::dyn_cast<clang::CapturedStmt>(&statement)) {
    children.push_back(region->getCapturedStmt());
  } else if (auto* block = llvm::dyn_cast<clang::BlockExpr>(&statement)) {
    children.push_back(block->getBody());
  } else {
    children.append(statement.child_begin(), statement.child_end());
  }
  llvm::erase_if(children, [](const clang::Stmt* child) { return !child; });
  return children;
}

std::string findObstacle(clang::Stmt& covered, const Surroundings& surroundings, clang::Stmt& body,
                         bool isStep) {
  Contents inside;
  inside.add(covered, nullptr);
  if (isStep && inside.suspends)
    return "a step cannot span a coroutine's suspension; mark a function that the loop calls, or "
           "call autoprof_next_step";
  std::string obstacle = findOpenMpObstacle(covered, inside, surroundings);
  if (!obstacle.empty()) return obstacle;
  Contents outside;
  outside.add(body, &covered);
  return findJumpObstacle(inside, outside);
}

}  // namespace autoprof
