// Marked blocks and loops.
//
// Their statements stay as they were written until Clang has checked the whole function, so that
// no mark makes it reject a jump or the operand of a pragma. Only then are they put into scopes.
#pragma once

#include <clang/AST/Decl.h>

#include <vector>

#include "frontend/attributes.h"
#include "frontend/obstacles.h"

namespace autoprof {

struct MarkedBlock {
  /// A block or a loop.
  clang::Stmt* statement;
  BlockAnnotation annotation;
  Surroundings surroundings;
};

/// Each comes before those around it. Lambdas and local classes have their own.
std::vector<MarkedBlock> findMarkedBlocks(const clang::FunctionDecl& function);

/// The body of a loop, or null for any other statement.
clang::Stmt** loopBody(clang::Stmt& statement);

/// The statement that runs inside the site: the block itself, or the loop's body.
clang::Stmt& coveredBy(const MarkedBlock& block);

/// The variable of the block's scope, or null. It may have one from the start: a template shares
/// with its instantiations the statements that do not depend on it, and so gets their scopes.
clang::VarDecl* findScope(const MarkedBlock& block);

/// Returns the variable of the new scope, or null if the block is empty.
clang::VarDecl* addScope(const MarkedBlock& block, clang::FunctionDecl& function);

}  // namespace autoprof
