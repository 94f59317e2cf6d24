// What can keep a block or a loop's body from being put into a scope.
#pragma once

#include <clang/AST/Stmt.h>
#include <llvm/ADT/SmallVector.h>

#include <string>

namespace autoprof {

/// What the OpenMP directives around a statement need of it.
struct Surroundings {
  /// Those of the statement's children.
  Surroundings inside(const clang::Stmt& statement) const;

  /// The loops of a directive's nest that are still to come.
  unsigned pendingLoops = 0;
  /// Whether this is in the nest of `tile`, `unroll` or the like, or is the body of that nest.
  bool isTransformed = false;
  bool isInAtomic = false;
  bool isListOfSections = false;
  bool isInUntiedTask = false;
  bool isInTarget = false;
};

/// Also sees into OpenMP regions and Objective-C blocks, but not into lambdas. None is null.
llvm::SmallVector<clang::Stmt*> childrenOf(clang::Stmt& statement);

/// Why `covered`, a part of the function's `body`, cannot be a range or a step; empty if it can.
std::string findObstacle(clang::Stmt& covered, const Surroundings& surroundings, clang::Stmt& body,
                         bool isStep);

}  // namespace autoprof
