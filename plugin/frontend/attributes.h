// The attributes: how they are parsed, and how later stages find them.
#pragma once

#include <clang/AST/Decl.h>
#include <clang/Lex/Preprocessor.h>

#include <optional>
#include <vector>

namespace autoprof {

enum class AttributeKind { Range, Step, Capture, Skip };

struct Annotation {
  /// Empty if the attribute has no argument.
  llvm::StringRef name;
  clang::SourceLocation location;
};

/// Looks at the declaration and the earlier ones of the same entity. The latest name wins.
std::optional<Annotation> findAnnotation(const clang::Decl& declaration, AttributeKind kind);

/// An attribute on a block or a loop.
struct BlockAnnotation : Annotation {
  AttributeKind kind;
  /// Where the statement begins, which it also does in each instantiation.
  clang::SourceLocation statement;
};

/// Those in the function's body.
std::vector<BlockAnnotation> findBlockAnnotations(const clang::FunctionDecl& function);

/// Call at the end of a precompiled header or a module.
void keepAttributesForImporters();

/// Whether this file has used an attribute so far.
bool hasParsedAttribute();

/// Call before each file.
void startParsing(clang::Preprocessor& preprocessor);

}  // namespace autoprof
