// The names by which users know functions and types, in traces and in rules.
#pragma once

#include <clang/AST/Decl.h>

#include <string>

namespace autoprof {

struct QualifiedName {
  /// As in `nn::Linear<float>::forward`, or `train::lambda@train.cpp:12`.
  std::string full;
  /// The same without template arguments.
  std::string bare;
};

/// Leaves out anonymous and inline namespaces.
QualifiedName qualifiedName(const clang::NamedDecl& declaration);

/// Template arguments count only for a glob that has some itself.
bool matchesName(const std::string& glob, const QualifiedName& name);

/// As the source spells it, without its reference and qualifiers.
std::string typeName(clang::QualType type, const clang::ASTContext& context);

/// As in `train.cpp:12`.
std::string fileAndLine(clang::SourceLocation location, const clang::ASTContext& context);

}  // namespace autoprof
