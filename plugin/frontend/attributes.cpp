#include "frontend/attributes.h"

#include <clang/AST/Attr.h>
#include <clang/AST/StmtCXX.h>
#include <clang/Sema/ParsedAttr.h>
#include <clang/Sema/Sema.h>

#include "compat.h"
#include "frontend/diagnostics.h"
#include "frontend/syntax.h"
#include "frontend/target.h"

namespace autoprof {
namespace {

struct AttributeTraits {
  const char* scopedName;
  const char* gnuName;
  const char* subjects;
  bool appliesToClasses;
  bool appliesToLoops;
  bool appliesToBlocks;
};

constexpr AttributeTraits kAttributes[] = {
    {"autoprof::range", "autoprof_range", "functions, lambdas, classes, blocks and loops", true,
     true, true},
    {"autoprof::step", "autoprof_step", "functions, lambdas and loops", false, true, false},
    {"autoprof::capture", "autoprof_capture", "functions and lambdas", false, false, false},
    {"autoprof::skip", "autoprof_skip", "functions, lambdas and classes", true, false, false},
};

const AttributeTraits& traitsOf(AttributeKind kind) {
  return kAttributes[static_cast<size_t>(kind)];
}

using Tokens = llvm::SmallVector<clang::Token, 1>;

// Global, because Clang makes the attributes' handlers itself, once for the process.
struct ParsingState {
  bool hasParsedAttribute = false;
  /// By the location of the attribute's name.
  llvm::DenseMap<clang::SourceLocation, Tokens> arguments;
} parsing;

/// Sees `autoprof ... name ( tokens )` up to the `]` that ends the list of attributes.
class ArgumentWatcher {
 public:
  explicit ArgumentWatcher(const clang::IdentifierInfo* scope) : scope_(scope) {}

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
        parsing.arguments[name_].push_back(token);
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

/// The body of a loop, or null for any other statement.
clang::Stmt** loopBody(clang::Stmt& statement) {
  if (llvm::isa<clang::DoStmt>(statement)) return &*statement.child_begin();
  if (!llvm::isa<clang::ForStmt, clang::CXXForRangeStmt, clang::WhileStmt>(statement))
    return nullptr;
  clang::Stmt** last = nullptr;
  for (clang::Stmt*& child : statement.children()) last = &child;
  return last;
}

/// A step stays outermost, whichever attribute of a loop comes first.
clang::Stmt** insideStep(clang::Stmt** body) {
  const auto scope = Syntax::asScope(**body);
  return scope && findAnnotation(*scope->variable, AttributeKind::Step) ? scope->bodySlot : body;
}

template <AttributeKind Kind>
class AttributeHandler : public clang::ParsedAttrInfo {
 public:
  AttributeHandler() {
    Spellings = spellings_;
    OptArgs = 15;  // the most that Clang allows: readName counts them, with a better message
  }

  bool diagAppertainsToDecl(clang::Sema& sema, const clang::ParsedAttr& attribute,
                            const clang::Decl* declaration) const override {
    if (llvm::isa<clang::FunctionDecl>(declaration) ||
        (traitsOf(Kind).appliesToClasses && llvm::isa<clang::CXXRecordDecl>(declaration)))
      return true;
    // The initializer is yet to be parsed, so any variable of a class or deduced type may hold one.
    const auto* variable = llvm::dyn_cast<clang::VarDecl>(declaration);
    const bool mayBeLambda =
        variable && sema.getLangOpts().CPlusPlus &&
        (variable->getType()->getContainedAutoType() || variable->getType()->isRecordType());
    rejectSubject(sema, attribute,
                  mayBeLambda ? std::string("; to mark a lambda, write '__attribute__((") +
                                    traitsOf(Kind).gnuName + "))' after its parameters"
                              : "");
    return false;
  }

  AttrHandling handleDeclAttribute(clang::Sema& sema, clang::Decl* declaration,
                                   const clang::ParsedAttr& attribute) const override {
    clang::Attr* annotation = createAnnotation(sema, attribute);
    if (!annotation) return AttributeNotApplied;
    declaration->addAttr(annotation);
    return AttributeApplied;
  }

  // Before Clang 20 this is the only hook that sees a statement. So it edits the statement, and
  // then tells Clang to drop the attribute.
  bool diagAppertainsToStmt(clang::Sema& sema, const clang::ParsedAttr& attribute,
                            const clang::Stmt* subject) const override {
    auto& statement = const_cast<clang::Stmt&>(*subject->stripLabelLikeStatements());
    clang::Stmt** body = traitsOf(Kind).appliesToLoops ? loopBody(statement) : nullptr;
    auto* block = llvm::dyn_cast<clang::CompoundStmt>(&statement);
    if (!body && !(block && traitsOf(Kind).appliesToBlocks)) {
      rejectSubject(sema, attribute);
      return false;
    }
    clang::Attr* annotation = createAnnotation(sema, attribute);
    if (!annotation || !isInstrumentable(sema.Context)) return false;

    Syntax syntax(sema.Context, attribute.getLoc());
    if (body) {
      body = insideStep(body);
      *body = syntax.scope(*body, *sema.CurContext, annotation);
    } else if (!block->body_empty()) {
      // A block cannot grow, so its first statement takes in the others.
      clang::Stmt* contents = syntax.prepend({}, block);
      for (clang::Stmt*& child : block->body()) child = syntax.nothing();
      *block->body_begin() = syntax.scope(contents, *sema.CurContext, annotation);
    }
    sema.setFunctionHasBranchProtectedScope();
    return false;
  }

 private:
  static void reject(clang::Sema& sema, const clang::ParsedAttr& attribute,
                     const llvm::Twine& fault) {
    const char* name = attribute.getSyntax() == clang::ParsedAttr::AS_GNU
                           ? traitsOf(Kind).gnuName
                           : traitsOf(Kind).scopedName;
    report(sema.Diags, clang::DiagnosticsEngine::Error, attribute.getLoc(),
           llvm::Twine("'") + name + "' " + fault);
  }

  static void rejectSubject(clang::Sema& sema, const clang::ParsedAttr& attribute,
                            const std::string& advice = "") {
    reject(sema, attribute, llvm::Twine("applies only to ") + traitsOf(Kind).subjects + advice);
  }

  /// Empty if there is no argument; nothing if there is a bad one.
  static std::optional<llvm::StringRef> readName(clang::Sema& sema,
                                                 const clang::ParsedAttr& attribute) {
    const Tokens tokens = parsing.arguments.lookup(attribute.getRange().getEnd());
    if (attribute.getNumArgs() == 0 && tokens.empty()) return "";
    if (Kind == AttributeKind::Skip) {
      reject(sema, attribute, "takes no argument");
      return std::nullopt;
    }

    const clang::Expr* argument = nullptr;
    const auto isString = [](const clang::Token& token) {
      return clang::tok::isStringLiteral(token.getKind());
    };
    if (attribute.getNumArgs() == 1 && attribute.isArgExpr(0)) {
      argument = attribute.getArgAsExpr(0)->IgnoreParenImpCasts();
    } else if (attribute.getNumArgs() == 0 && llvm::all_of(tokens, isString)) {
      argument = sema.ActOnStringLiteral(tokens).get();
    }
    const auto* literal = llvm::dyn_cast_or_null<clang::StringLiteral>(argument);
    if (!literal || literal->getCharByteWidth() != 1) {
      reject(sema, attribute, "takes one string literal, as in (\"name\"), or no argument");
      return std::nullopt;
    }
    if (literal->getLength() == 0 || literal->getString().contains('\0')) {
      reject(
          sema, attribute,
          "needs a name that is not empty and has no null character; leave it out for the default");
      return std::nullopt;
    }
    return literal->getString();
  }

  // `swift_attr` carries the text. Like `annotate` it follows redeclarations and instantiations and
  // is kept in precompiled headers, but it has no effect on the generated code.
  static clang::Attr* createAnnotation(clang::Sema& sema, const clang::ParsedAttr& attribute) {
    const std::optional<llvm::StringRef> name = readName(sema, attribute);
    if (!name) return nullptr;
    parsing.hasParsedAttribute = true;
    clang::Attr* annotation =
        clang::SwiftAttrAttr::CreateImplicit(sema.Context, (traitsOf(Kind).gnuName + *name).str());
    annotation->setRange(attribute.getRange());
    return annotation;
  }

  Spelling spellings_[3] = {{clang::ParsedAttr::AS_GNU, traitsOf(Kind).gnuName},
                            {clang::ParsedAttr::AS_CXX11, traitsOf(Kind).scopedName},
                            {compat::kCAttributeSyntax, traitsOf(Kind).scopedName}};
};

template <AttributeKind Kind>
using Registration = clang::ParsedAttrInfoRegistry::Add<AttributeHandler<Kind>>;

const Registration<AttributeKind::Range> rangeRegistration("autoprof_range", "");
const Registration<AttributeKind::Step> stepRegistration("autoprof_step", "");
const Registration<AttributeKind::Capture> captureRegistration("autoprof_capture", "");
const Registration<AttributeKind::Skip> skipRegistration("autoprof_skip", "");

}  // namespace

std::optional<Annotation> findAnnotation(const clang::Decl& declaration, AttributeKind kind) {
  std::optional<Annotation> found;
  // A declaration with an attribute of ours does not inherit the others, which share its carrier.
  for (const clang::Decl* each = &declaration; each; each = each->getPreviousDecl()) {
    for (const auto* carrier : each->specific_attrs<clang::SwiftAttrAttr>()) {
      llvm::StringRef text = carrier->getAttribute();
      if (text.consume_front(traitsOf(kind).gnuName) && (!found || found->name.empty()))
        found = Annotation{text, carrier->getLocation()};
    }
  }
  return found;
}

bool hasParsedAttribute() {
  return parsing.hasParsedAttribute;
}

void watchAttributeArguments(clang::Preprocessor& preprocessor) {
  parsing = ParsingState();
  const clang::IdentifierInfo* scope = preprocessor.getIdentifierInfo("autoprof");
  preprocessor.setTokenWatcher([arguments = ArgumentWatcher(scope),
                                lambdas = LambdaWatcher(scope, preprocessor.getDiagnostics())](
                                   const clang::Token& token) mutable {
    arguments(token);
    lambdas(token);
  });
}

}  // namespace autoprof
