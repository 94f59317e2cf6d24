#include "frontend/watchers.h"

#include <clang/Lex/LiteralSupport.h>

#include "frontend/diagnostics.h"

namespace autoprof {
namespace {

/// Sees `autoprof ... name ( tokens )` up to the `]` that ends the list of attributes.
class ArgumentWatcher {
 public:
  ArgumentWatcher(const clang::IdentifierInfo* scope, WatchedTokens& watched)
      : scope_(scope), watched_(watched) {}

  void operator()(const clang::Token& token) {
    if (state_ == State::Outside) {
      if (token.is(clang::tok::identifier) && token.getIdentifierInfo() == scope_)
        state_ = State::InList;
    } else if (token.isOneOf(clang::tok::r_square, clang::tok::semi)) {
      state_ = State::Outside;
    } else if (state_ == State::InArguments) {
      if (token.is(clang::tok::r_paren)) {
        state_ = State::InList;
      } else {
        watched_.arguments[name_].push_back(token);
      }
    } else if (token.is(clang::tok::l_paren)) {
      state_ = State::InArguments;
    } else {
      name_ = token.getLocation();
    }
  }

 private:
  enum class State { Outside, InList, InArguments };

  const clang::IdentifierInfo* scope_;
  WatchedTokens& watched_;
  State state_ = State::Outside;
  clang::SourceLocation name_;
};

/// Sees `] ( ... ) [[autoprof`, which Clang rejects with no word on how else to mark a lambda.
class LambdaWatcher {
 public:
  LambdaWatcher(const clang::IdentifierInfo* scope, clang::DiagnosticsEngine& diagnostics)
      : scope_(scope), diagnostics_(diagnostics) {}

  void operator()(const clang::Token& token) {
    if (followsParameters_ && brackets_ == 2 && token.is(clang::tok::identifier) &&
        token.getIdentifierInfo() == scope_) {
      report(diagnostics_, clang::DiagnosticsEngine::Error, token.getLocation(),
             "'[[autoprof::...]]' cannot follow the parameters; to mark a lambda, write the GNU "
             "form there, as in '[](int) __attribute__((autoprof_range)) {}'");
    }
    if (token.is(clang::tok::l_paren)) areParameters_.push_back(previous_ == clang::tok::r_square);
    if (token.is(clang::tok::r_paren)) {
      followsParameters_ = !areParameters_.empty() && areParameters_.pop_back_val();
      brackets_ = 0;
    } else if (token.is(clang::tok::l_square)) {
      ++brackets_;
    } else if (token.isNot(clang::tok::kw_mutable)) {
      followsParameters_ = false;
    }
    previous_ = token.getKind();
  }

 private:
  const clang::IdentifierInfo* scope_;
  clang::DiagnosticsEngine& diagnostics_;
  /// For each open parenthesis.
  llvm::SmallVector<bool> areParameters_;
  clang::tok::TokenKind previous_ = clang::tok::unknown;
  bool followsParameters_ = false;
  int brackets_ = 0;
};

/// Sees the attributes from a loop's pragma up to the loop. Clang 15 and later drop the GNU ones.
class PragmaWatcher {
 public:
  PragmaWatcher(clang::Preprocessor& preprocessor, WatchedTokens& watched)
      : preprocessor_(preprocessor), found_(watched.afterPragmas) {}

  void operator()(const clang::Token& token) {
    if (token.is(clang::tok::annot_pragma_loop_hint)) {
      followsPragma_ = true;
      depth_ = 0;
    } else if (!followsPragma_ || token.is(clang::tok::kw___attribute)) {
      return;
    } else if (token.isOneOf(clang::tok::l_paren, clang::tok::l_square)) {
      ++depth_;
    } else if (token.isOneOf(clang::tok::r_paren, clang::tok::r_square)) {
      --depth_;
    } else if (depth_ > 0) {
      readAttribute(token);
    } else {
      followsPragma_ = false;
      isOurs_ = false;
      for (; placed_ < found_.size(); ++placed_) found_[placed_].statement = token.getLocation();
    }
  }

 private:
  void readAttribute(const clang::Token& token) {
    if (token.is(clang::tok::identifier)) {
      const bool isStep = token.getIdentifierInfo()->isStr("autoprof_step");
      isOurs_ = isStep || token.getIdentifierInfo()->isStr("autoprof_range");
      if (isOurs_) found_.push_back({isStep, token.getLocation(), "", {}});
    } else if (isOurs_ && token.is(clang::tok::string_literal)) {
      found_.back().name += clang::StringLiteralParser(token, preprocessor_).GetString();
    }
  }

  clang::Preprocessor& preprocessor_;
  std::deque<AttributeAfterPragma>& found_;
  /// How many of those know their loop.
  size_t placed_ = 0;
  bool followsPragma_ = false;
  bool isOurs_ = false;
  int depth_ = 0;
};

}  // namespace

void watchTokens(clang::Preprocessor& preprocessor, WatchedTokens& watched) {
  const clang::IdentifierInfo* scope = preprocessor.getIdentifierInfo("autoprof");
  preprocessor.setTokenWatcher(
      [arguments = ArgumentWatcher(scope, watched),
       lambdas = LambdaWatcher(scope, preprocessor.getDiagnostics()),
       pragmas = PragmaWatcher(preprocessor, watched)](const clang::Token& token) mutable {
        arguments(token);
        lambdas(token);
        pragmas(token);
      });
}

}  // namespace autoprof
