#include "frontend/attributes.h"

#include <clang/AST/ASTLambda.h>
#include <clang/AST/Attr.h>
#include <clang/Sema/ParsedAttr.h>
#include <clang/Sema/Sema.h>
#include <llvm/ADT/MapVector.h>

#include "compat.h"
#include "frontend/blocks.h"
#include "frontend/diagnostics.h"
#include "frontend/watchers.h"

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

using Carriers = llvm::SmallVector<clang::SwiftAttrAttr*, 2>;

// Global, because Clang makes the attributes' handlers itself, once for the process.
struct ParsingState {
  bool hasParsedAttribute = false;
  WatchedTokens watched;
  /// Clang rejects a multiversioned function that has any other attribute, and a function may turn
  /// out to be one later. So a function's carriers wait here until the end of the file.
  llvm::MapVector<clang::Decl*, Carriers> waiting;
} parsing;

void attach(clang::Decl& declaration, clang::SwiftAttrAttr* carrier) {
  // The instantiation of a lambda or a friend does not know its pattern, and needs a copy.
  auto* function = llvm::dyn_cast<clang::FunctionDecl>(&declaration);
  if (!function || clang::isLambdaCallOperator(function) ||
      (function->getFriendObjectKind() &&
       function->getLexicalDeclContext()->isDependentContext())) {
    declaration.addAttr(carrier);
  } else {
    parsing.waiting[function].push_back(carrier);
  }
}

/// Those of the declaration, of the earlier ones of the same entity, and of its template. The
/// latest come first, and one may come twice.
Carriers carriersOf(const clang::Decl& declaration) {
  Carriers carriers;
  // A declaration with an attribute of ours does not inherit the others, which share its carrier.
  for (const clang::Decl* each = &declaration; each; each = each->getPreviousDecl()) {
    for (auto* carrier : each->specific_attrs<clang::SwiftAttrAttr>()) carriers.push_back(carrier);
    llvm::append_range(carriers, parsing.waiting.lookup(const_cast<clang::Decl*>(each)));
  }
  const auto* function = llvm::dyn_cast<clang::FunctionDecl>(&declaration);
  const clang::FunctionDecl* pattern =
      function ? function->getTemplateInstantiationPattern(/*ForDefinition=*/false) : nullptr;
  if (pattern && pattern->getCanonicalDecl() != function->getCanonicalDecl())
    llvm::append_range(carriers, carriersOf(*pattern));
  return carriers;
}

/// A function carries the attributes of its blocks, which this prefix tells from its own.
constexpr llvm::StringLiteral kBlockPrefix = "block:";

clang::FunctionDecl* enclosingFunction(clang::DeclContext* context) {
  while (llvm::isa<clang::CapturedDecl, clang::BlockDecl>(context)) context = context->getParent();
  return llvm::dyn_cast<clang::FunctionDecl>(context);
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
    if (llvm::isa<clang::LabelDecl>(declaration)) {
      warn(sema.Diags, sema.Context.getFullLoc(attribute.getLoc()),
           "this mark is left out: it belongs to the label; to mark the statement, put a ';' after "
           "the label");
      return false;
    }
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
    auto* annotation = createAnnotation(sema, attribute, "");
    if (!annotation) return AttributeNotApplied;
    attach(*declaration, annotation);
    return AttributeApplied;
  }

  // Before Clang 20 this is the only hook that sees a statement. So it notes the statement on the
  // function, and then tells Clang to drop the attribute.
  bool diagAppertainsToStmt(clang::Sema& sema, const clang::ParsedAttr& attribute,
                            const clang::Stmt* subject) const override {
    auto& statement = const_cast<clang::Stmt&>(*subject->stripLabelLikeStatements());
    if (!(traitsOf(Kind).appliesToLoops && loopBody(statement)) &&
        !(traitsOf(Kind).appliesToBlocks && llvm::isa<clang::CompoundStmt>(statement))) {
      rejectSubject(sema, attribute);
      return false;
    }
    auto* annotation = createAnnotation(sema, attribute, kBlockPrefix);
    if (!annotation) return false;
    annotation->setRange({attribute.getLoc(), statement.getBeginLoc()});
    if (clang::FunctionDecl* function = enclosingFunction(sema.CurContext)) {
      attach(*function, annotation);
    } else {
      warn(sema.Diags, sema.Context.getFullLoc(attribute.getLoc()),
           "this mark is left out: it is not in a C or C++ function; move the code into one");
    }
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
    const Tokens tokens = parsing.watched.arguments.lookup(attribute.getRange().getEnd());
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
  static clang::SwiftAttrAttr* createAnnotation(clang::Sema& sema,
                                                const clang::ParsedAttr& attribute,
                                                llvm::StringRef prefix) {
    const std::optional<llvm::StringRef> name = readName(sema, attribute);
    if (!name) return nullptr;
    parsing.hasParsedAttribute = true;
    auto* annotation = clang::SwiftAttrAttr::CreateImplicit(
        sema.Context, (prefix + traitsOf(Kind).gnuName + *name).str());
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
  for (const clang::SwiftAttrAttr* carrier : carriersOf(declaration)) {
    llvm::StringRef text = carrier->getAttribute();
    if (text.consume_front(traitsOf(kind).gnuName) && (!found || found->name.empty()))
      found = Annotation{text, carrier->getLocation()};
  }
  return found;
}

std::vector<BlockAnnotation> findBlockAnnotations(const clang::FunctionDecl& function) {
  std::vector<BlockAnnotation> found;
  const auto isKnown = [&](clang::SourceLocation location) {
    return llvm::any_of(found, [&](const Annotation& known) { return known.location == location; });
  };
  for (const clang::SwiftAttrAttr* carrier : carriersOf(function)) {
    for (const AttributeKind kind : {AttributeKind::Range, AttributeKind::Step}) {
      llvm::StringRef text = carrier->getAttribute();
      if (text.consume_front(kBlockPrefix) && text.consume_front(traitsOf(kind).gnuName) &&
          !isKnown(carrier->getLocation()))
        found.push_back({{text, carrier->getLocation()}, kind, carrier->getRange().getEnd()});
    }
  }
  const clang::SourceManager& sources = function.getASTContext().getSourceManager();
  const clang::SourceRange body = function.getBody()->getSourceRange();
  for (const AttributeAfterPragma& dropped : parsing.watched.afterPragmas) {
    if (isKnown(dropped.location) || dropped.statement.isInvalid() || body.isInvalid() ||
        !sources.isPointWithin(dropped.statement, body.getBegin(), body.getEnd()))
      continue;
    found.push_back({{dropped.name, dropped.location},
                     dropped.isStep ? AttributeKind::Step : AttributeKind::Range,
                     dropped.statement});
  }
  return found;
}

void keepAttributesForImporters() {
  for (auto& [declaration, carriers] : parsing.waiting) {
    const auto& function = llvm::cast<clang::FunctionDecl>(*declaration);
    if (function.isMultiVersion() && function.isTemplated()) {
      const clang::ASTContext& context = function.getASTContext();
      warn(context.getDiagnostics(), context.getFullLoc(carriers.front()->getLocation()),
           "this mark is left out in the files that use this precompiled header or module: it is "
           "on a multiversioned template; select the function by rule");
    } else {
      for (clang::SwiftAttrAttr* carrier : carriers) declaration->addAttr(carrier);
    }
  }
}

bool hasParsedAttribute() {
  return parsing.hasParsedAttribute || !parsing.watched.afterPragmas.empty();
}

void startParsing(clang::Preprocessor& preprocessor) {
  parsing = ParsingState();
  watchTokens(preprocessor, parsing.watched);
}

}  // namespace autoprof
