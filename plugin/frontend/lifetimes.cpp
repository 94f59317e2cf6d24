#include "frontend/lifetimes.h"

#include <clang/AST/DeclTemplate.h>
#include <clang/AST/ExprCXX.h>

namespace autoprof {
namespace {

bool changesLifetime(const clang::FunctionDecl* function) {
  return function && (llvm::isa<clang::CXXConstructorDecl, clang::CXXDestructorDecl>(function) ||
                      function->getOverloadedOperator() == clang::OO_Equal);
}

/// `this` or `*this`, under any casts.
bool isOwnObject(const clang::Expr* object) {
  object = object->IgnoreParenCasts();
  const auto* unary = llvm::dyn_cast<clang::UnaryOperator>(object);
  if (unary && unary->getOpcode() == clang::UO_Deref) return isOwnObject(unary->getSubExpr());
  return llvm::isa<clang::CXXThisExpr>(object);
}

const clang::CXXMethodDecl* methodCalledOnThis(const clang::Stmt& statement) {
  const clang::Decl* callee = nullptr;
  const auto* member = llvm::dyn_cast<clang::MemberExpr>(&statement);
  if (member && isOwnObject(member->getBase())) callee = member->getMemberDecl();
  const auto* operation = llvm::dyn_cast<clang::CXXOperatorCallExpr>(&statement);
  if (operation && isOwnObject(operation->getArg(0))) callee = operation->getCalleeDecl();
  return llvm::dyn_cast_or_null<clang::CXXMethodDecl>(callee);
}

}  // namespace

void Lifetimes::addClass(const clang::TagDecl& type) {
  const auto* record = llvm::dyn_cast<clang::CXXRecordDecl>(&type);
  if (!record || record->isInvalidDecl() || record->isTemplated() || !record->hasDefinition())
    return;
  for (const clang::CXXBaseSpecifier& base : record->bases()) {
    if (const clang::CXXRecordDecl* parent = base.getType()->getAsCXXRecordDecl())
      derived_[parent->getCanonicalDecl()].push_back(record);
  }
  if (!record->isPolymorphic()) return;
  for (const clang::CXXMethodDecl* method : record->methods()) {
    for (const clang::CXXMethodDecl* overridden : method->overridden_methods())
      overrides_[overridden->getCanonicalDecl()].push_back(method);
  }
}

bool Lifetimes::mayRunOnPartialObject(const clang::CXXMethodDecl& method) {
  visitClass(method.getParent());
  return visited_.contains(method.getCanonicalDecl());
}

// The classes above and below share their objects with this one.
void Lifetimes::visitClass(const clang::CXXRecordDecl* record) {
  record = record ? record->getDefinition() : nullptr;
  if (!record || !visited_.insert(record->getCanonicalDecl()).second) return;
  for (const clang::Decl* member : record->decls()) {
    if (const auto* field = llvm::dyn_cast<clang::FieldDecl>(member))
      visitStatement(field->getInClassInitializer());
    if (!changesLifetime(member->getAsFunction())) continue;
    if (const auto* generic = llvm::dyn_cast<clang::FunctionTemplateDecl>(member)) {
      for (const clang::FunctionDecl* instance : generic->specializations())
        visitMethod(*llvm::cast<clang::CXXMethodDecl>(instance));
    } else {
      visitMethod(*llvm::cast<clang::CXXMethodDecl>(member));
    }
  }
  for (const clang::CXXBaseSpecifier& base : record->bases())
    visitClass(base.getType()->getAsCXXRecordDecl());
  for (const clang::CXXRecordDecl* child : derived_.lookup(record->getCanonicalDecl()))
    visitClass(child);
}

void Lifetimes::visitMethod(const clang::CXXMethodDecl& method) {
  if (!visited_.insert(method.getCanonicalDecl()).second) return;
  const clang::FunctionDecl* definition = nullptr;
  visitStatement(method.getBody(definition));
  if (const auto* constructor = llvm::dyn_cast_or_null<clang::CXXConstructorDecl>(definition)) {
    for (const clang::CXXCtorInitializer* member : constructor->inits())
      visitStatement(member->getInit());
  }
  for (const clang::CXXMethodDecl* overriding : overrides_.lookup(method.getCanonicalDecl()))
    visitMethod(*overriding);
}

void Lifetimes::visitStatement(const clang::Stmt* statement) {
  if (!statement) return;
  if (const clang::CXXMethodDecl* method = methodCalledOnThis(*statement)) visitMethod(*method);
  for (const clang::Stmt* child : statement->children()) visitStatement(child);
}

}  // namespace autoprof
