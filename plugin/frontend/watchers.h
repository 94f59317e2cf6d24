// Collects, as the tokens go by, what Clang's parser discards before a plugin's attribute sees it.
#pragma once

#include <clang/Lex/Preprocessor.h>

#include <deque>
#include <string>

namespace autoprof {

using Tokens = llvm::SmallVector<clang::Token, 1>;

/// A GNU attribute between `#pragma unroll` or `#pragma clang loop` and its loop.
struct AttributeAfterPragma {
  bool isStep;
  clang::SourceLocation location;
  std::string name;
  /// Where the loop begins.
  clang::SourceLocation statement;
};

struct WatchedTokens {
  /// Those of `[[scoped::attributes]]`, by the location of the attribute's name.
  llvm::DenseMap<clang::SourceLocation, Tokens> arguments;
  std::deque<AttributeAfterPragma> afterPragmas;
};

void watchTokens(clang::Preprocessor& preprocessor, WatchedTokens& watched);

}  // namespace autoprof
