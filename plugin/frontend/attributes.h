// The attributes: how they are parsed, and how later stages find them.
#pragma once

#include <clang/AST/Decl.h>
#include <clang/Lex/Preprocessor.h>

#include <optional>

namespace autoprof {

enum class AttributeKind { Range, Step, Capture, Skip };

struct Annotation {
  /// Empty if the attribute has no argument.
  llvm::StringRef name;
  clang::SourceLocation location;
};

/// Looks at the declaration and the earlier ones of the same entity. The latest name wins.
std::optional<Annotation> findAnnotation(const clang::Decl& declaration, AttributeKind kind);

/// Whether this file has used an attribute so far.
bool hasParsedAttribute();

/// Call before parsing. Clang discards the arguments of a plugin's `[[scoped::attributes]]`, so
/// they are collected as the tokens go by.
void watchAttributeArguments(clang::Preprocessor& preprocessor);

}  // namespace autoprof
