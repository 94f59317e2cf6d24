#include "frontend/marking.h"

#include <clang/AST/ASTLambda.h>
#include <clang/AST/DeclFriend.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/StmtCXX.h>
#include <clang/Sema/Sema.h>

#include "compat.h"
#include "frontend/attributes.h"
#include "frontend/diagnostics.h"
#include "frontend/names.h"
#include "markers.h"

namespace autoprof {
namespace {

/// A function from a precompiled header may have been marked when that was built.
bool isMarked(const clang::FunctionDecl& function) {
  const clang::Stmt* statement = function.getBody();
  while (llvm::isa<clang::CXXTryStmt, clang::CompoundStmt>(statement) &&
         !statement->children().empty())
    statement = *statement->child_begin();
  return isMarker(*statement, marker::kSite);
}

/// A definition may leave out a name that a declaration has.
std::string parameterName(const clang::FunctionDecl& function, unsigned index) {
  for (const clang::FunctionDecl* each = &function; each; each = each->getPreviousDecl()) {
    if (index < each->getNumParams() && each->getParamDecl(index)->getIdentifier())
      return each->getParamDecl(index)->getNameAsString();
  }
  return "arg" + std::to_string(index);
}

/// Whether `this` points to a whole object that the user declared.
bool hasDescribableObject(const clang::FunctionDecl& function) {
  const auto* method = llvm::dyn_cast<clang::CXXMethodDecl>(&function);
  return method && compat::hasThis(*method) && !method->getParent()->isLambda() &&
         !llvm::isa<clang::CXXConstructorDecl, clang::CXXDestructorDecl>(method);
}

}  // namespace

Marking::Marking(clang::CompilerInstance& compiler, const Rules& rules, Describers& describers)
    : compiler_(compiler),
      context_(compiler.getASTContext()),
      rules_(rules),
      selector_(rules),
      describers_(describers) {}

bool Marking::mayHaveWork() const {
  // A precompiled header or a module may bring attributes that were parsed elsewhere.
  return (!rules_.rules.empty() || hasParsedAttribute() || context_.getExternalSource()) &&
         !context_.getDiagnostics().hasUncompilableErrorOccurred();
}

void Marking::markWithin(clang::Decl& declaration) {
  if (mayHaveWork()) visitDeclaration(declaration);
}

void Marking::markWithin(clang::Expr* initializer) {
  std::vector<Block> none;
  if (mayHaveWork()) visitStatement(initializer, none);
}

void Marking::visitDeclaration(clang::Decl& declaration) {
  // Templates are marked as they are instantiated.
  if (declaration.isInvalidDecl() || declaration.isTemplated()) return;
  if (auto* function = llvm::dyn_cast<clang::FunctionDecl>(&declaration)) {
    visitFunction(*function);
  } else if (auto* variable = llvm::dyn_cast<clang::VarDecl>(&declaration)) {
    markWithin(variable->getInit());
  } else if (auto* field = llvm::dyn_cast<clang::FieldDecl>(&declaration)) {
    markWithin(field->getInClassInitializer());
  } else if (auto* friendship = llvm::dyn_cast<clang::FriendDecl>(&declaration)) {
    if (clang::NamedDecl* befriended = friendship->getFriendDecl()) visitDeclaration(*befriended);
  } else if (auto* scope = llvm::dyn_cast<clang::DeclContext>(&declaration)) {
    for (clang::Decl* member : scope->noload_decls()) visitDeclaration(*member);
  }
}

void Marking::visitFunction(clang::FunctionDecl& function) {
  // Clang looks for unused functions before the calls of describers are written.
  if (describers_.mayCall(function)) function.addAttr(clang::UnusedAttr::CreateImplicit(context_));
  for (clang::ParmVarDecl* parameter : function.parameters()) {
    if (!parameter->hasUnparsedDefaultArg() && !parameter->hasUninstantiatedDefaultArg())
      markWithin(parameter->getInit());
  }
  if (!function.doesThisDeclarationHaveABody() || !function.getBody() || function.isDefaulted() ||
      function.isImplicit() || !visited_.insert(&function).second || isMarked(function))
    return;

  if (auto* constructor = llvm::dyn_cast<clang::CXXConstructorDecl>(&function)) {
    for (const clang::CXXCtorInitializer* member : constructor->inits())
      markWithin(member->getInit());
  }
  std::vector<Block> blocks;
  visitStatement(function.getBody(), blocks);

  const Selection selection = selector_.select(function, !blocks.empty());
  if (!selection.exclusion.empty()) {
    if (compiler_.getCodeGenOpts().OptimizationRemarkMissed.patternMatches("autoprof")) {
      report(context_.getDiagnostics(), clang::DiagnosticsEngine::Remark, function.getLocation(),
             "'" + qualifiedName(function).full + "' is not instrumented: " + selection.exclusion);
    }
    return;
  }
  for (const Block& block : blocks) markBlock(function, block);
  if (selection.sites.empty()) return;
  if (llvm::isa<clang::CoroutineBodyStmt>(function.getBody())) {
    markCoroutine(function, selection.sites);
  } else {
    markFunction(function, selection.sites);
  }
}

bool Marking::visitStatement(clang::Stmt* statement, std::vector<Block>& blocks) {
  if (!statement) return false;
  bool suspends = llvm::isa<clang::CoroutineSuspendExpr>(statement);
  if (auto* lambda = llvm::dyn_cast<clang::LambdaExpr>(statement)) {
    visitDeclaration(*lambda->getCallOperator());
    for (clang::Expr* capture : lambda->capture_inits())
      suspends |= visitStatement(capture, blocks);
    return suspends;
  }
  if (auto* region = llvm::dyn_cast<clang::CapturedStmt>(statement))
    return visitStatement(region->getCapturedStmt(), blocks);
  if (auto* declarations = llvm::dyn_cast<clang::DeclStmt>(statement)) {
    for (clang::Decl* local : declarations->decls()) {
      if (llvm::isa<clang::CXXRecordDecl>(local)) visitDeclaration(*local);
    }
  }
  for (clang::Stmt* child : statement->children()) suspends |= visitStatement(child, blocks);
  if (const auto scope = Syntax::asScope(*statement)) blocks.push_back({*scope, suspends});
  return suspends;
}

void Marking::markBlock(const clang::FunctionDecl& function, const Block& block) {
  clang::VarDecl& variable = *block.scope.variable;
  const auto step = findAnnotation(variable, AttributeKind::Step);
  const auto annotation = step ? step : findAnnotation(variable, AttributeKind::Range);
  if (!annotation) return;
  if (step && block.suspends) {
    report(context_.getDiagnostics(), clang::DiagnosticsEngine::Error, step->location,
           "a step cannot span a coroutine's suspension; mark a function that the loop calls, or "
           "call autoprof_next_step");
    return;
  }

  Site site{step ? AUTOPROF_SITE_STEP : AUTOPROF_SITE_RANGE, annotation->name.str(), "", true};
  if (site.name.empty()) {
    site.name = step ? "step"
                     : qualifiedName(function).full + "::block@" +
                           fileAndLine(annotation->location, context_);
  }
  const Syntax syntax(context_, (*block.scope.markerSlot)->getBeginLoc());
  *block.scope.markerSlot = createSiteMarker(site, annotation->location, syntax, &variable);
}

void Marking::markFunction(clang::FunctionDecl& function, const std::vector<Site>& sites) {
  auto* attempt = llvm::dyn_cast<clang::CXXTryStmt>(function.getBody());
  auto* body =
      attempt ? attempt->getTryBlock() : llvm::cast<clang::CompoundStmt>(function.getBody());
  const Syntax syntax(context_, body->getBeginLoc());

  std::vector<clang::Stmt*> markers;
  markers.reserve(sites.size());
  for (const Site& site : sites)
    markers.push_back(createSiteMarker(site, function.getLocation(), syntax, nullptr));
  const bool isByAttribute =
      llvm::any_of(sites, [](const Site& site) { return site.isByAttribute; });
  if (rules_.shapes != Rules::Shapes::None)
    addArgumentMarkers(function, isByAttribute, syntax, markers);

  body = syntax.prepend(markers, body);
  if (!attempt) {
    function.setBody(body);
    return;
  }
  const llvm::SmallVector<clang::Stmt*> handlers(llvm::drop_begin(attempt->children()));
  function.setBody(clang::CXXTryStmt::Create(context_, attempt->getTryLoc(), body, handlers));
}

// The body as written becomes a block, which the pass pauses at each suspension. The parameters are
// not described: by the first resumption, references among them may dangle.
void Marking::markCoroutine(clang::FunctionDecl& function, const std::vector<Site>& sites) {
  clang::Stmt*& body = *function.getBody()->child_begin();
  const Syntax syntax(context_, body->getBeginLoc());
  for (const Site& site : sites) {
    if (site.type != AUTOPROF_SITE_RANGE) {
      report(
          context_.getDiagnostics(),
          site.isByAttribute ? clang::DiagnosticsEngine::Error : clang::DiagnosticsEngine::Warning,
          function.getLocation(),
          "'" + qualifiedName(function).full +
              "' is a coroutine, which can be a range but not a step or a capture; choose a "
              "function that it calls, or the one that resumes it");
      continue;
    }
    body = syntax.scope(body, function, nullptr);
    if (const auto scope = Syntax::asScope(*body))
      *scope->markerSlot = createSiteMarker(site, function.getLocation(), syntax, scope->variable);
  }
}

void Marking::addArgumentMarkers(clang::FunctionDecl& function, bool isByAttribute,
                                 const Syntax& syntax, std::vector<clang::Stmt*>& markers) {
  clang::Expr* object = nullptr;
  if (hasDescribableObject(function)) {
    object = compat::createThis(context_, function.getLocation(),
                                llvm::cast<clang::CXXMethodDecl>(function).getThisType());
  }
  const auto hasRule = [&](const clang::ParmVarDecl* parameter) {
    return describers_.hasRuleFor(parameter->getType());
  };
  if (!isByAttribute && rules_.shapes != Rules::Shapes::All &&
      llvm::none_of(function.parameters(), hasRule) &&
      !(object && describers_.hasRuleFor(object->getType())))
    return;

  const auto add = [&](bool isThis, llvm::StringRef name, clang::QualType type,
                       clang::Expr* address) {
    const Describers::Functions functions =
        describers_.declare(type, isThis ? llvm::cast<clang::CXXMethodDecl>(&function) : nullptr,
                            function.getLocation());
    if (!functions.accessors) return;
    markers.push_back(syntax.mark(
        isThis ? marker::kThis : marker::kParameter,
        {syntax.text(name), syntax.text(typeName(type, context_)), syntax.opaque(address),
         syntax.address(*functions.accessors), syntax.address(*functions.describer)}));
  };
  if (object) add(/*isThis=*/true, "this", object->getType()->getPointeeType(), object);
  for (unsigned i = 0; i < function.getNumParams(); ++i) {
    clang::ParmVarDecl& parameter = *function.getParamDecl(i);
    add(/*isThis=*/false, parameterName(function, i), parameter.getType(),
        syntax.address(parameter));
  }
}

clang::Stmt* Marking::createSiteMarker(const Site& site, clang::SourceLocation location,
                                       const Syntax& syntax, clang::VarDecl* scope) const {
  const clang::PresumedLoc place = context_.getSourceManager().getPresumedLoc(location);
  llvm::SmallString<256> file(place.isValid() ? place.getFilename() : "");
  context_.getLangOpts().remapPathPrefix(file);
  return syntax.mark(marker::kSite,
                     {syntax.integer(site.type), syntax.text(site.name), syntax.text(file),
                      syntax.integer(place.isValid() ? place.getLine() : 0),
                      syntax.text(site.rules), syntax.integer(site.isByAttribute),
                      syntax.opaque(scope ? syntax.address(*scope) : nullptr)});
}

}  // namespace autoprof
