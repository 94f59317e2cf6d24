// The ways in which a shape, a value or a label can be had from an object, with no help from its
// author. Each writes part of a function (object, describer), and fails on types that it does not
// fit.
#pragma once

#include "frontend/trial.h"

namespace autoprof {

using Accessor = void (*)(Draft& draft, clang::Expr* object);

/// The most telling first.
llvm::ArrayRef<Accessor> shapeAccessors();

void writeInteger(Draft& draft, clang::Expr* object);
void writeLabel(Draft& draft, clang::Expr* object);

/// Whether writeInteger fits.
bool isInteger(clang::QualType type, const clang::ASTContext& context);

}  // namespace autoprof
