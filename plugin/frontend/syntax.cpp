#include "frontend/syntax.h"

#include <clang/AST/Attr.h>

#include "compat.h"
#include "markers.h"

namespace autoprof {
namespace {

constexpr char kScopeVariable[] = "__autoprof_scope";

bool isNamed(const clang::NamedDecl* declaration, llvm::StringRef name) {
  return declaration && declaration->getIdentifier() && declaration->getName() == name;
}

}  // namespace

clang::Expr* Syntax::integer(uint64_t value) const {
  return clang::IntegerLiteral::Create(context_, llvm::APInt(32, value), context_.IntTy, location_);
}

clang::Expr* Syntax::text(llvm::StringRef value) const {
  clang::StringLiteral* literal = context_.getPredefinedStringLiteralFromCache(value);
  return opaque(convert(literal, context_.getArrayDecayedType(literal->getType()),
                        clang::CK_ArrayToPointerDecay));
}

clang::Expr* Syntax::reference(clang::ValueDecl& declaration) const {
  const bool isCFunction =
      llvm::isa<clang::FunctionDecl>(declaration) && !context_.getLangOpts().CPlusPlus;
  declaration.setIsUsed();
  return clang::DeclRefExpr::Create(context_, {}, {}, &declaration,
                                    /*RefersToEnclosingVariableOrCapture=*/false, location_,
                                    declaration.getType().getNonReferenceType(),
                                    isCFunction ? clang::VK_PRValue : clang::VK_LValue);
}

clang::Expr* Syntax::address(clang::ValueDecl& declaration) const {
  clang::Expr* operand = reference(declaration);
  return clang::UnaryOperator::Create(
      context_, operand, clang::UO_AddrOf, context_.getPointerType(operand->getType()),
      clang::VK_PRValue, clang::OK_Ordinary, location_, /*CanOverflow=*/false, {});
}

clang::Expr* Syntax::opaque(clang::Expr* pointer) const {
  return pointer ? convert(pointer, opaqueType(), clang::CK_BitCast)
                 : convert(integer(0), opaqueType(), clang::CK_NullToPointer);
}

clang::Expr* Syntax::call(clang::FunctionDecl& function,
                          llvm::ArrayRef<clang::Expr*> arguments) const {
  clang::Expr* callee = convert(reference(function), context_.getPointerType(function.getType()),
                                clang::CK_FunctionToPointerDecay);
  return clang::CallExpr::Create(context_, callee, arguments, function.getReturnType(),
                                 clang::VK_PRValue, location_, {});
}

clang::Expr* Syntax::mark(const char* name, llvm::ArrayRef<clang::Expr*> arguments) const {
  llvm::SmallVector<clang::QualType, 8> parameters;
  for (const clang::Expr* argument : arguments) parameters.push_back(argument->getType());
  return call(*markerFunction(name, parameters), arguments);
}

clang::Stmt* Syntax::nothing() const {
  // As if a macro had left it, so that no warning calls it redundant.
  return new (context_) clang::NullStmt(location_, /*hasLeadingEmptyMacro=*/true);
}

clang::Stmt* Syntax::declaration(clang::VarDecl& variable) const {
  return new (context_) clang::DeclStmt(clang::DeclGroupRef(&variable), location_, location_);
}

clang::CompoundStmt* Syntax::block(llvm::ArrayRef<clang::Stmt*> statements) const {
  return compat::createBlock(context_, statements, location_, nullptr);
}

clang::CompoundStmt* Syntax::prepend(llvm::ArrayRef<clang::Stmt*> statements,
                                     const clang::CompoundStmt* block) const {
  llvm::SmallVector<clang::Stmt*, 16> all(statements.begin(), statements.end());
  all.append(block->body_begin(), block->body_end());
  return compat::createBlock(context_, all, block->getSourceRange(), block);
}

clang::CompoundStmt* Syntax::contents(const clang::CompoundStmt& block) const {
  return compat::createBlock(context_, {block.body_begin(), block.body_end()},
                             {location_, block.getEndLoc()}, &block);
}

clang::CompoundStmt* Syntax::scope(clang::Stmt* body, clang::DeclContext& function) const {
  clang::VarDecl* guard = variable(function, kScopeVariable, context_.IntTy);
  guard->setInit(integer(0));
  guard->addAttr(clang::CleanupAttr::CreateImplicit(
      context_, markerFunction(marker::kScopeEnd, opaqueType())));
  guard->addAttr(clang::NoDebugAttr::CreateImplicit(context_));
  const Syntax atBody(context_, body->getBeginLoc());
  return compat::createBlock(context_, {atBody.declaration(*guard), body}, body->getSourceRange(),
                             nullptr);
}

std::optional<ScopeBlock> Syntax::asScope(clang::Stmt& statement) {
  auto* block = llvm::dyn_cast<clang::CompoundStmt>(&statement);
  auto* first =
      block && block->size() == 2 ? llvm::dyn_cast<clang::DeclStmt>(block->body_front()) : nullptr;
  auto* guard = first ? llvm::dyn_cast<clang::VarDecl>(*first->decl_begin()) : nullptr;
  if (!isNamed(guard, kScopeVariable)) return std::nullopt;
  return ScopeBlock{guard, block->body_back()};
}

clang::VarDecl* Syntax::variable(clang::DeclContext& function, llvm::StringRef name,
                                 clang::QualType type) const {
  auto* variable = clang::VarDecl::Create(
      context_, &function, location_, location_, &context_.Idents.get(name), type,
      context_.getTrivialTypeSourceInfo(type, location_), clang::SC_None);
  variable->setImplicit();
  variable->setReferenced();
  variable->setIsUsed();
  return variable;
}

clang::FunctionDecl* Syntax::function(llvm::StringRef symbol,
                                      llvm::ArrayRef<clang::QualType> parameters,
                                      clang::StorageClass storage, clang::QualType result) const {
  const clang::QualType type =
      context_.getFunctionType(result.isNull() ? context_.VoidTy : result, parameters, {});
  auto* function =
      clang::FunctionDecl::Create(context_, context_.getTranslationUnitDecl(), location_, location_,
                                  &context_.Idents.get(symbol), type,
                                  /*TInfo=*/nullptr, storage);
  llvm::SmallVector<clang::ParmVarDecl*, 8> declarations;
  for (const clang::QualType parameter : parameters) {
    declarations.push_back(clang::ParmVarDecl::Create(context_, function, location_, location_,
                                                      nullptr, parameter, nullptr, clang::SC_None,
                                                      nullptr));
    declarations.back()->setScopeInfo(0, declarations.size() - 1);
  }
  function->setParams(declarations);
  function->setImplicit();
  function->addAttr(clang::AsmLabelAttr::CreateImplicit(context_, symbol));
  function->addAttr(clang::NoThrowAttr::CreateImplicit(context_));
  function->addAttr(clang::NoDebugAttr::CreateImplicit(context_));
  return function;
}

clang::QualType Syntax::opaqueType() const {
  return context_.getPointerType(context_.VoidTy.withConst());
}

clang::Expr* Syntax::convert(clang::Expr* value, clang::QualType type, clang::CastKind kind) const {
  return clang::ImplicitCastExpr::Create(context_, type, kind, value, nullptr, clang::VK_PRValue,
                                         {});
}

clang::FunctionDecl* Syntax::markerFunction(const char* name,
                                            llvm::ArrayRef<clang::QualType> parameters) const {
  clang::TranslationUnitDecl* unit = context_.getTranslationUnitDecl();
  if (auto* known = unit->lookup(&context_.Idents.get(name)).find_first<clang::FunctionDecl>())
    return known;

  const bool hasResult = llvm::StringRef(name) == marker::kScopeBegin;
  clang::FunctionDecl* marker =
      function(name, parameters, clang::SC_Extern, hasResult ? context_.IntTy : context_.VoidTy);
  if (context_.getLangOpts().CPlusPlus) {
    // An empty constexpr function, so that its callers stay usable in constant expressions.
    marker->setConstexprKind(clang::ConstexprSpecKind::Constexpr);
    marker->setImplicitlyInline();
    clang::Expr* result = hasResult ? integer(0) : nullptr;
    marker->setBody(block(clang::ReturnStmt::Create(context_, location_, result, nullptr)));
    // Clang would otherwise check a call in a template as one from device code to host code.
    if (context_.getLangOpts().CUDA) {
      marker->addAttr(clang::CUDAHostAttr::CreateImplicit(context_));
      marker->addAttr(clang::CUDADeviceAttr::CreateImplicit(context_));
    }
  }
  unit->addDecl(marker);
  return marker;
}

bool isMarker(const clang::Stmt& statement, llvm::StringRef name) {
  const auto* call = llvm::dyn_cast<clang::CallExpr>(&statement);
  return call && isNamed(call->getDirectCallee(), name);
}

}  // namespace autoprof
