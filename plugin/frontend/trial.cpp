#include "frontend/trial.h"

#include <clang/AST/StmtCXX.h>
#include <clang/Sema/Lookup.h>
#include <llvm/Support/SaveAndRestore.h>

namespace autoprof {
namespace {

clang::Expr* validOrNull(clang::ExprResult result) {
  return result.isUsable() && !result.get()->containsErrors() ? result.get() : nullptr;
}

const clang::FunctionDecl* calleeOf(const clang::Stmt& statement) {
  const clang::Decl* named = nullptr;
  if (const auto* name = llvm::dyn_cast<clang::DeclRefExpr>(&statement)) named = name->getDecl();
  if (const auto* member = llvm::dyn_cast<clang::MemberExpr>(&statement))
    named = member->getMemberDecl();
  if (const auto* construction = llvm::dyn_cast<clang::CXXConstructExpr>(&statement))
    named = construction->getConstructor();
  if (const auto* temporary = llvm::dyn_cast<clang::CXXBindTemporaryExpr>(&statement))
    named = temporary->getTemporary()->getDestructor();
  return llvm::dyn_cast_or_null<clang::FunctionDecl>(named);
}

}  // namespace

Draft::Draft(clang::Sema& sema, clang::FunctionDecl& function)
    : sema_(sema),
      function_(function),
      location_(function.getLocation()),
      syntax_(sema.Context, location_) {}

clang::Expr* Draft::parameter(unsigned index) const {
  return syntax_.reference(*function_.getParamDecl(index));
}

clang::Expr* Draft::cast(clang::Expr* value, clang::QualType type) const {
  if (!value || type.isNull()) return nullptr;
  return validOrNull(sema_.BuildCStyleCastExpr(
      location_, sema_.Context.getTrivialTypeSourceInfo(type, location_), location_, value));
}

clang::Expr* Draft::asConst(clang::Expr* object) const {
  if (!object || !object->isLValue()) return nullptr;
  return validOrNull(sema_.ImpCastExprToType(object, object->getType().withConst(), clang::CK_NoOp,
                                             clang::VK_LValue));
}

clang::Expr* Draft::addressOf(clang::Expr* object) const {
  if (!object) return nullptr;
  return validOrNull(sema_.CreateBuiltinUnaryOp(location_, clang::UO_AddrOf, object));
}

clang::Expr* Draft::unary(clang::UnaryOperatorKind operation, clang::Expr* operand) const {
  if (!operand) return nullptr;
  return validOrNull(sema_.BuildUnaryOp(nullptr, location_, operation, operand));
}

clang::Expr* Draft::binary(clang::Expr* left, clang::BinaryOperatorKind operation,
                           clang::Expr* right) const {
  if (!left || !right) return nullptr;
  return validOrNull(sema_.BuildBinOp(nullptr, location_, operation, left, right));
}

clang::Expr* Draft::subscript(clang::Expr* sequence, clang::Expr* index) const {
  if (!sequence || !index) return nullptr;
  return validOrNull(sema_.ActOnArraySubscriptExpr(nullptr, sequence, location_, index, location_));
}

clang::Expr* Draft::call(clang::Expr* callee, llvm::ArrayRef<clang::Expr*> arguments) const {
  if (!callee || llvm::is_contained(arguments, nullptr)) return nullptr;
  llvm::SmallVector<clang::Expr*> converted(arguments.begin(), arguments.end());
  return validOrNull(sema_.BuildCallExpr(nullptr, callee, location_, converted, location_));
}

bool Draft::hasFunction(const clang::Expr* object, clang::DeclarationName name) const {
  if (!object || !object->getType()->getAsCXXRecordDecl() ||
      !sema_.isCompleteType(location_, object->getType()))
    return false;
  clang::LookupResult members(sema_, name, location_, clang::Sema::LookupMemberName);
  members.suppressDiagnostics();
  sema_.LookupQualifiedName(members, object->getType()->getAsCXXRecordDecl()->getDefinition());
  return !members.empty() && (*members.begin())->getUnderlyingDecl()->getAsFunction();
}

bool Draft::hasMethod(const clang::Expr* object, llvm::StringRef name) const {
  return hasFunction(object, &sema_.Context.Idents.get(name));
}

bool Draft::hasOperator(const clang::Expr* object, clang::OverloadedOperatorKind operation) const {
  return hasFunction(object, sema_.Context.DeclarationNames.getCXXOperatorName(operation));
}

clang::Expr* Draft::callMethod(clang::Expr* object, llvm::StringRef name,
                               llvm::ArrayRef<clang::Expr*> arguments) const {
  if (!hasMethod(object, name)) return nullptr;
  clang::CXXScopeSpec unqualified;
  const clang::DeclarationNameInfo member(&sema_.Context.Idents.get(name), location_);
  return call(validOrNull(sema_.BuildMemberReferenceExpr(object, object->getType(), location_,
                                                         /*IsArrow=*/false, unqualified, {},
                                                         nullptr, member, nullptr, nullptr)),
              arguments);
}

clang::VarDecl* Draft::define(clang::QualType type, clang::Expr* value) {
  if (!value && (type.isNull() || !type->isArrayType())) {
    fail();
    return nullptr;
  }
  clang::VarDecl* variable = syntax_.variable(function_, "local", type);
  if (value) sema_.AddInitializerToDecl(variable, value, /*DirectInit=*/false);
  const bool isValid = !variable->isInvalidDecl() && (!value || validOrNull(variable->getInit()));
  add(isValid ? syntax_.declaration(*variable) : nullptr);
  return isValid ? variable : nullptr;
}

clang::VarDecl* Draft::bind(clang::Expr* value) {
  if (!value || value->getType()->isVoidType()) return define({}, nullptr);
  return define(value->isLValue() ? sema_.Context.getLValueReferenceType(value->getType())
                                  : sema_.Context.getRValueReferenceType(value->getType()),
                value);
}

void Draft::evaluate(clang::Expr* expression) {
  add(expression ? validOrNull(sema_.ActOnFinishFullExpr(expression, /*DiscardedValue=*/true))
                 : nullptr);
}

void Draft::ifTrue(clang::Expr* condition, llvm::function_ref<void()> body) {
  condition = finishCondition(condition);
  add(condition ? clang::IfStmt::Create(sema_.Context, location_, clang::IfStatementKind::Ordinary,
                                        nullptr, nullptr, condition, location_, location_,
                                        buildBlock(body))
                : nullptr);
}

void Draft::whileTrue(clang::Expr* condition, llvm::function_ref<void()> body) {
  condition = finishCondition(condition);
  add(condition ? clang::WhileStmt::Create(sema_.Context, nullptr, condition, buildBlock(body),
                                           location_, location_, location_)
                : nullptr);
}

clang::Expr* Draft::use(clang::VarDecl* variable) const {
  return variable ? syntax_.reference(*variable) : nullptr;
}

clang::Stmt* Draft::finish() {
  if (!isValid_ || statements_.empty()) return nullptr;
  clang::CompoundStmt* body = syntax_.block(statements_);
  if (!sema_.getLangOpts().CXXExceptions) return body;
  clang::Stmt* ignore =
      new (sema_.Context) clang::CXXCatchStmt(location_, nullptr, syntax_.block({}));
  return syntax_.block(clang::CXXTryStmt::Create(sema_.Context, location_, body, ignore));
}

clang::Expr* Draft::finishCondition(clang::Expr* condition) const {
  if (condition) condition = validOrNull(sema_.CheckBooleanCondition(location_, condition));
  if (!condition) return nullptr;
  return validOrNull(sema_.ActOnFinishFullExpr(condition, /*DiscardedValue=*/false));
}

clang::Stmt* Draft::buildBlock(llvm::function_ref<void()> body) {
  const size_t outside = statements_.size();
  body();
  clang::Stmt* block = syntax_.block(llvm::ArrayRef<clang::Stmt*>(statements_).drop_front(outside));
  statements_.truncate(outside);
  return block;
}

void Draft::add(clang::Stmt* statement) {
  if (statement) {
    statements_.push_back(statement);
  } else {
    fail();
  }
}

bool Trials::define(clang::Sema& sema, clang::FunctionDecl& function,
                    llvm::function_ref<void(Draft&)> write) {
  const clang::DiagnosticErrorTrap errors(sema.Diags);
  Running running{sema, clang::DiagnosticErrorTrap(sema.Diags)};
  const llvm::SaveAndRestore<Running*> watching(running_, &running);
  const llvm::SaveAndRestore<bool> exactNames(sema.DisableTypoCorrection, true);
  const bool wasSilent = sema.Diags.getSuppressAllDiagnostics();
  sema.Diags.setSuppressAllDiagnostics(true);

  clang::Stmt* body = nullptr;
  {
    const clang::Sema::SynthesizedFunctionScope scope(sema, &function);
    Draft draft(sema, function);
    write(draft);
    body = draft.finish();
    sema.DiscardCleanupsInEvaluationContext();
  }
  // A draft that does not compile says nothing against the functions that it would have called.
  running.newErrors.reset();
  sema.DefineUsedVTables();
  sema.PerformPendingInstantiations();
  sema.Diags.setSuppressAllDiagnostics(wasSilent);

  llvm::SmallPtrSet<const clang::Decl*, 16> seen;
  if (!body || errors.hasUnrecoverableErrorOccurred() || usesBrokenCode(body, seen)) return false;
  function.setBody(body);
  return true;
}

bool Trials::admit(const clang::Decl& declaration) {
  if (!running_) return true;
  if (running_->newErrors.hasUnrecoverableErrorOccurred()) {
    running_->newErrors.reset();
    broken_.insert(declaration.getCanonicalDecl());
    // The error may also lie in an instantiation that this one interrupted.
    for (const auto& outer : running_->sema.CodeSynthesisContexts) {
      if (outer.Kind == clang::Sema::CodeSynthesisContext::TemplateInstantiation)
        broken_.insert(outer.Entity->getCanonicalDecl());
    }
  }
  return !broken_.contains(declaration.getCanonicalDecl());
}

void Trials::forgetIfInvalid(clang::TagDecl& type) const {
  if (running_ && type.isInvalidDecl()) type.setCompleteDefinition(false);
}

bool Trials::usesBrokenCode(const clang::Stmt* statement,
                            llvm::SmallPtrSetImpl<const clang::Decl*>& seen) const {
  if (!statement || broken_.empty()) return false;
  const clang::FunctionDecl* callee = calleeOf(*statement);
  if (callee && seen.insert(callee).second &&
      (callee->isInvalidDecl() || broken_.contains(callee->getCanonicalDecl()) ||
       usesBrokenCode(callee->getBody(), seen)))
    return true;
  return llvm::any_of(statement->children(),
                      [&](const clang::Stmt* child) { return usesBrokenCode(child, seen); });
}

}  // namespace autoprof
