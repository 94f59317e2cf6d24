#include "frontend/describers.h"

#include <clang/AST/ASTConsumer.h>
#include <clang/Sema/Lookup.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/SaveAndRestore.h>
#include <llvm/Support/xxhash.h>

#include "frontend/accessors.h"
#include "frontend/diagnostics.h"
#include "frontend/names.h"

namespace autoprof {
namespace {

constexpr char kFoundByLookup[] = "autoprof_describe";
// As in `optional<shared_ptr<Tensor>>`.
constexpr int kMaxDepth = 2;

/// What a pointer points to, or a standard optional or smart pointer holds; null for other types.
clang::QualType heldType(clang::QualType type) {
  if (type->isPointerType()) return type->getPointeeType();
  const auto* holder =
      llvm::dyn_cast_or_null<clang::ClassTemplateSpecializationDecl>(type->getAsCXXRecordDecl());
  if (!holder || holder->getTemplateArgs().size() == 0 ||
      holder->getTemplateArgs()[0].getKind() != clang::TemplateArgument::Type)
    return {};
  const llvm::StringRef name = holder->getName();
  return name == "optional" || name.take_back(4) == "_ptr"
             ? holder->getTemplateArgs()[0].getAsType()
             : clang::QualType();
}

void lookUp(clang::Sema& sema, llvm::StringRef qualified, clang::LookupResult& found) {
  found.suppressDiagnostics();
  clang::DeclContext* scope = nullptr;
  for (const llvm::StringRef part : llvm::split(qualified, "::")) {
    if (part.empty()) continue;
    if (!found.empty()) {
      scope = llvm::dyn_cast<clang::DeclContext>((*found.begin())->getUnderlyingDecl());
      if (const auto* tag = llvm::dyn_cast_or_null<clang::TagDecl>(scope))
        scope = tag->getDefinition();
      found.clear();
      if (!scope) return;
    }
    found.setLookupName(&sema.Context.Idents.get(part));
    const bool exists =
        scope ? sema.LookupQualifiedName(found, scope) : sema.LookupName(found, sema.TUScope);
    if (!exists) return;
  }
}

/// `autoprof_describer*`, or null if the file has not declared that.
clang::QualType describerType(clang::Sema& sema) {
  for (const auto kind : {clang::Sema::LookupOrdinaryName, clang::Sema::LookupTagName}) {
    clang::LookupResult found(sema, clang::DeclarationName(), {}, kind);
    lookUp(sema, "autoprof_describer", found);
    if (const auto* type = found.getAsSingle<clang::TypeDecl>())
      return sema.Context.getPointerType(sema.Context.getTypeDeclType(type));
  }
  return {};
}

/// Null if the rule's describer is not declared. Without a rule, it is left to the arguments to
/// find.
clang::Expr* describerName(clang::Sema& sema, const Rule* rule, clang::SourceLocation location) {
  clang::LookupResult found(sema, clang::DeclarationName(), location,
                            clang::Sema::LookupOrdinaryName);
  lookUp(sema, rule ? llvm::StringRef(rule->value) : kFoundByLookup, found);
  const auto isFunction = [](const clang::NamedDecl* each) {
    return each->getUnderlyingDecl()->getAsFunction();
  };
  if ((rule && found.empty()) || found.isAmbiguous() || !llvm::all_of(found, isFunction))
    return nullptr;
  return sema.BuildDeclarationNameExpr({}, found, /*NeedsADL=*/!rule).get();
}

/// C would pass a pointer to any other type with no more than a warning.
bool convertsImplicitly(const clang::Expr* argument) {
  const clang::QualType to = argument->getType()->getPointeeType();
  const clang::QualType from = argument->IgnoreImpCasts()->getType()->getPointeeType();
  return !to.isNull() && (to->isVoidType() ||
                          to->getCanonicalTypeUnqualified() == from->getCanonicalTypeUnqualified());
}

void writeDescriberCall(clang::Sema& sema, Draft& draft, clang::Expr* object, const Rule* rule) {
  const clang::QualType constant = sema.Context.getPointerType(object->getType().withConst());
  clang::Expr* call = draft.call(describerName(sema, rule, object->getExprLoc()),
                                 {draft.cast(draft.addressOf(object), constant),
                                  draft.cast(draft.parameter(1), describerType(sema))});
  if (call && !sema.getLangOpts().CPlusPlus &&
      !llvm::all_of(llvm::cast<clang::CallExpr>(call)->arguments(), convertsImplicitly))
    call = nullptr;
  draft.evaluate(call);
}

void writeThrough(Draft& draft, clang::Expr* object, int depth,
                  llvm::function_ref<void(Draft&, clang::Expr*)> write) {
  if (!object) {
    draft.fail();
    return;
  }
  if (depth == 0) {
    write(draft, object);
    return;
  }

  clang::VarDecl* holder = nullptr;
  if (object->getType()->isObjectPointerType() && !object->getType()->isVoidPointerType()) {
    holder = draft.define(object->getType(), object);
  } else if (draft.hasOperator(object, clang::OO_Star)) {
    holder = draft.bind(object);
  }
  draft.ifTrue(draft.use(holder), [&] {
    writeThrough(draft, draft.asConst(draft.unary(clang::UO_Deref, draft.use(holder))), depth - 1,
                 write);
  });
}

}  // namespace

Describers::Describers(clang::CompilerInstance& compiler, const Rules& rules, Trials& trials,
                       Lifetimes& lifetimes)
    : compiler_(compiler),
      context_(compiler.getASTContext()),
      trials_(trials),
      lifetimes_(lifetimes) {
  for (const Rule& rule : rules.rules) {
    if (rule.kind == Rule::Kind::Describe) rules_.push_back(&rule);
  }
}

bool Describers::hasRuleFor(clang::QualType type) const {
  return ruleWithin(type.getNonReferenceType());
}

bool Describers::mayCall(const clang::FunctionDecl& function) const {
  if (!function.getIdentifier() || function.getNumParams() != 2) return false;
  const llvm::StringRef name = function.getName();
  return name == kFoundByLookup || llvm::any_of(rules_, [&](const Rule* rule) {
           return llvm::StringRef(rule->value).take_back(name.size()) == name;
         });
}

const Rule* Describers::ruleFor(clang::QualType type) const {
  if (rules_.empty()) return nullptr;
  const auto* alias = type->getAs<clang::TypedefType>();
  const clang::NamedDecl* declaration = type->getAsTagDecl();
  if (alias) declaration = alias->getDecl();
  if (!declaration) return nullptr;

  const QualifiedName name = qualifiedName(*declaration);
  for (const Rule* rule : rules_) {
    if (matchesName(rule->glob, name)) return rule;
  }
  if (alias) return ruleFor(alias->desugar());
  const clang::CXXRecordDecl* record = type->getAsCXXRecordDecl();
  if (!record || !record->hasDefinition()) return nullptr;
  for (const clang::CXXBaseSpecifier& base : record->bases()) {
    const Rule* rule =
        base.getAccessSpecifier() == clang::AS_public ? ruleFor(base.getType()) : nullptr;
    if (rule) return rule;
  }
  return nullptr;
}

const Rule* Describers::ruleWithin(clang::QualType type) const {
  for (int depth = 0; depth <= kMaxDepth && !type.isNull(); ++depth) {
    if (const Rule* rule = ruleFor(type)) return rule;
    // A pointer to a pointer is most often an array or a result, neither of which can be read.
    const bool isPointer = type->isPointerType();
    type = heldType(type);
    if (isPointer && !type.isNull()) return ruleFor(type);
  }
  return nullptr;
}

Describers::Functions Describers::declare(clang::QualType type, const clang::CXXMethodDecl* thisOf,
                                          clang::SourceLocation location) {
  // An integer behind a reference may be a result, and not be set yet.
  Role role = isInteger(type, context_) ? Role::Integer : Role::Shape;
  if (thisOf) role = Role::Label;
  type = type.getNonReferenceType();
  const Rule* rule = ruleWithin(type);
  const clang::QualType target = type->isPointerType() ? type->getPointeeType() : type;
  const bool mayHaveCode =
      context_.getLangOpts().CPlusPlus && (target->getAsTagDecl() || type->isConstantArrayType());
  if ((!rule && role != Role::Integer && !mayHaveCode) || type.isVolatileQualified() ||
      type->isVariablyModifiedType())
    return {};

  Functions& functions = declared_[{type.getCanonicalType().getTypePtr(), role, rule, thisOf}];
  if (functions.accessors) return functions;

  // Those of a precompiled header or a module end up in the same object file as this file's own.
  const clang::SourceManager& sources = context_.getSourceManager();
  const llvm::StringRef file = llvm::sys::path::filename(
      sources.getBufferName(sources.getLocForStartOfFile(sources.getMainFileID())));
  const std::string suffix =
      llvm::utohexstr(llvm::xxHash64(file)) + "." + std::to_string(declared_.size());
  const Syntax syntax(context_, location);
  const clang::QualType parameters[] = {syntax.opaqueType(), syntax.opaqueType()};
  const auto create = [&](const std::string& name) {
    // A C++ module may not export code that names a static function. The pass makes them local.
    const bool isInline = context_.getLangOpts().CPlusPlus;
    clang::FunctionDecl* function =
        syntax.function(name, parameters, isInline ? clang::SC_None : clang::SC_Static);
    function->setImplicitlyInline(isInline);
    return function;
  };
  functions = {create("autoprof.accessors." + suffix), create("autoprof.describer." + suffix)};
  pending_.push_back({type, role, rule, thisOf, functions});
  return functions;
}

void Describers::defineAll() {
  if (pending_.empty() || context_.getDiagnostics().hasUncompilableErrorOccurred()) return;
  clang::Sema& sema = compiler_.getSema();
  const llvm::SaveAndRestore<clang::Scope*> fileScope(sema.TUScope, sema.getCurScope());
  // An accessor that gets instantiated here may be selected itself, and add to the queue.
  for (; !pending_.empty(); pending_.pop_front()) {
    const Request request = pending_.front();
    if (request.thisOf && lifetimes_.mayRunOnPartialObject(*request.thisOf)) continue;
    if (defineDescriber(request)) continue;
    if (request.rule) explainFailure(request);
    defineAccessors(request);
  }
}

bool Describers::defineDescriber(const Request& request) {
  clang::Sema& sema = compiler_.getSema();
  if (describerType(sema).isNull()) return false;
  const auto write = [&](Draft& draft, clang::Expr* object) {
    const bool isCovered = request.rule
                               ? ruleFor(object->getType()) == request.rule
                               : sema.getLangOpts().CPlusPlus && object->getType()->getAsTagDecl();
    if (!isCovered) {
      draft.fail();
      return;
    }
    writeDescriberCall(sema, draft, object, request.rule);
  };
  const int maxDepth = request.type->isPointerType() ? 1 : kMaxDepth;
  for (int depth = 0; depth <= maxDepth; ++depth) {
    if (define(*request.functions.describer, request.type, depth, write)) return true;
  }
  return false;
}

bool Describers::defineAccessors(const Request& request) {
  clang::FunctionDecl& function = *request.functions.accessors;
  if (request.role == Role::Integer) return define(function, request.type, 0, writeInteger);
  if (request.role == Role::Label) return define(function, request.type, 0, writeLabel);
  // A plain pointer may be the end of a range, or point to an object that is yet to be made.
  if (request.type->isPointerType()) return false;

  const clang::QualType held = heldType(request.type);
  if (!held.isNull() && isInteger(held, context_))
    return request.type->getAsTagDecl()->getName() == "optional" &&
           define(function, request.type, 1, writeInteger);
  for (int depth = 0; depth <= kMaxDepth; ++depth) {
    bool reachesDepth = false;
    for (const Accessor accessor : shapeAccessors()) {
      const auto write = [&](Draft& draft, clang::Expr* object) {
        reachesDepth = true;
        accessor(draft, object);
      };
      if (define(function, request.type, depth, write)) return true;
      if (!reachesDepth) return false;
    }
  }
  return false;
}

bool Describers::define(clang::FunctionDecl& function, clang::QualType type, int depth,
                        Writer write) {
  const bool isDefined = trials_.define(compiler_.getSema(), function, [&](Draft& draft) {
    clang::Expr* address =
        draft.cast(draft.parameter(0), context_.getPointerType(type.withConst()));
    writeThrough(draft, draft.unary(clang::UO_Deref, address), depth, write);
  });
  if (isDefined) compiler_.getASTConsumer().HandleTopLevelDecl(clang::DeclGroupRef(&function));
  return isDefined;
}

void Describers::explainFailure(const Request& request) {
  const Rule& rule = *request.rule;
  if (!explained_.insert(&rule).second) return;
  const clang::SourceLocation location = request.functions.describer->getLocation();
  clang::LookupResult found(compiler_.getSema(), clang::DeclarationName(), location,
                            clang::Sema::LookupOrdinaryName);
  lookUp(compiler_.getSema(), rule.value, found);
  report(context_.getDiagnostics(), clang::DiagnosticsEngine::Warning, location,
         "ignoring '" + rule.text + "' here, since '" + rule.value +
             (found.empty() ? "' is not declared in this file; bring in its header with -include"
                            : "' cannot be called with (const " + rule.glob +
                                  "*, autoprof_describer*); declare it with those parameters"));
}

}  // namespace autoprof
