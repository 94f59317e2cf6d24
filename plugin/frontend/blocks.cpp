#include "frontend/blocks.h"

#include <clang/AST/StmtCXX.h>

#include "frontend/syntax.h"

namespace autoprof {
namespace {

class BlockFinder {
 public:
  explicit BlockFinder(const clang::FunctionDecl& function)
      : annotations_(findBlockAnnotations(function)) {
    // On a loop that has both, the step is outside the range.
    llvm::stable_sort(annotations_, [](const BlockAnnotation& left, const BlockAnnotation& right) {
      return left.kind == AttributeKind::Range && right.kind == AttributeKind::Step;
    });
    if (!annotations_.empty()) visit(*function.getBody(), {});
  }

  std::vector<MarkedBlock> blocks;

 private:
  void visit(clang::Stmt& statement, const Surroundings& surroundings) {
    const Surroundings inside = surroundings.inside(statement);
    for (clang::Stmt* child : childrenOf(statement)) visit(*child, inside);

    const bool isLoop = loopBody(statement) != nullptr;
    if ((!isLoop && !llvm::isa<clang::CompoundStmt>(statement)) || Syntax::asScope(statement) ||
        !seen_.insert(&statement).second)
      return;
    for (const BlockAnnotation& annotation : annotations_) {
      if (annotation.statement == statement.getBeginLoc())
        blocks.push_back({&statement, annotation, isLoop ? inside : surroundings});
    }
  }

  std::vector<BlockAnnotation> annotations_;
  llvm::SmallPtrSet<const clang::Stmt*, 16> seen_;
};

/// What the scope is put into. A transformed loop shares its body with the loops that OpenMP made
/// of it, so there the body is changed and not replaced.
clang::Stmt& holderOf(const MarkedBlock& block) {
  return block.surroundings.isTransformed ? coveredBy(block) : *block.statement;
}

/// Null for an empty block.
clang::Stmt** slotIn(clang::Stmt& holder) {
  auto* block = llvm::dyn_cast<clang::CompoundStmt>(&holder);
  if (!block) return loopBody(holder);
  return block->body_empty() ? nullptr : block->body_begin();
}

}  // namespace

std::vector<MarkedBlock> findMarkedBlocks(const clang::FunctionDecl& function) {
  return BlockFinder(function).blocks;
}

clang::Stmt** loopBody(clang::Stmt& statement) {
  if (llvm::isa<clang::DoStmt>(statement)) return &*statement.child_begin();
  if (!llvm::isa<clang::ForStmt, clang::CXXForRangeStmt, clang::WhileStmt>(statement))
    return nullptr;
  clang::Stmt** last = nullptr;
  for (clang::Stmt*& child : statement.children()) last = &child;
  return last;
}

clang::Stmt& coveredBy(const MarkedBlock& block) {
  clang::Stmt** body = loopBody(*block.statement);
  return body ? **body : *block.statement;
}

clang::VarDecl* findScope(const MarkedBlock& block) {
  clang::Stmt** slot = slotIn(holderOf(block));
  for (clang::Stmt* inner = slot ? *slot : nullptr; inner;) {
    const auto scope = Syntax::asScope(*inner);
    if (!scope) break;
    if (scope->variable->getLocation() == block.annotation.location) return scope->variable;
    inner = scope->body;
    auto* contents = llvm::dyn_cast<clang::CompoundStmt>(inner);
    if (contents && !contents->body_empty() && !Syntax::asScope(*inner))
      inner = contents->body_front();
  }
  return nullptr;
}

clang::VarDecl* addScope(const MarkedBlock& block, clang::FunctionDecl& function) {
  clang::Stmt& holder = holderOf(block);
  clang::Stmt** slot = slotIn(holder);
  if (!slot) return nullptr;
  const Syntax syntax(function.getASTContext(), block.annotation.location);
  clang::Stmt* covered = *slot;
  if (auto* braces = llvm::dyn_cast<clang::CompoundStmt>(&holder)) {
    // A block cannot grow, so its first statement takes in the others.
    covered = syntax.contents(*braces);
    for (clang::Stmt*& child : braces->body()) child = syntax.nothing();
  }
  *slot = syntax.scope(covered, function);
  return findScope(block);
}

}  // namespace autoprof
