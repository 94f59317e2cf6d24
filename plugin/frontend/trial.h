// Tries out code against the user's types, in such a way that a failure leaves no trace.
#pragma once

#include <clang/Sema/Sema.h>

#include "frontend/syntax.h"

namespace autoprof {

/// Builds the body of a function with all of the language's checks and conversions.
/// Whatever is not valid comes out null, and so does whatever is built from null.
class Draft {
 public:
  Draft(clang::Sema& sema, clang::FunctionDecl& function);

  clang::ASTContext& context() const { return sema_.Context; }
  const Syntax& syntax() const { return syntax_; }

  clang::Expr* parameter(unsigned index) const;
  clang::Expr* cast(clang::Expr* value, clang::QualType type) const;
  clang::Expr* asConst(clang::Expr* object) const;
  clang::Expr* addressOf(clang::Expr* object) const;
  clang::Expr* unary(clang::UnaryOperatorKind operation, clang::Expr* operand) const;
  clang::Expr* binary(clang::Expr* left, clang::BinaryOperatorKind operation,
                      clang::Expr* right) const;
  clang::Expr* subscript(clang::Expr* sequence, clang::Expr* index) const;
  clang::Expr* call(clang::Expr* callee, llvm::ArrayRef<clang::Expr*> arguments) const;

  bool hasOperator(const clang::Expr* object, clang::OverloadedOperatorKind operation) const;
  bool hasMethod(const clang::Expr* object, llvm::StringRef name) const;
  clang::Expr* callMethod(clang::Expr* object, llvm::StringRef name,
                          llvm::ArrayRef<clang::Expr*> arguments = {}) const;

  // These add a statement to the block that is being built.

  /// `type variable = value`; without a value if `type` is an array.
  clang::VarDecl* define(clang::QualType type, clang::Expr* value);
  /// `auto&& variable = value`
  clang::VarDecl* bind(clang::Expr* value);
  void evaluate(clang::Expr* expression);
  void ifTrue(clang::Expr* condition, llvm::function_ref<void()> body);
  void whileTrue(clang::Expr* condition, llvm::function_ref<void()> body);

  clang::Expr* use(clang::VarDecl* variable) const;
  void fail() { isValid_ = false; }

  /// The body, which swallows any exception; null if any part of it was not valid.
  clang::Stmt* finish();

 private:
  bool hasFunction(const clang::Expr* object, clang::DeclarationName name) const;
  clang::Expr* finishCondition(clang::Expr* condition) const;
  clang::Stmt* buildBlock(llvm::function_ref<void()> body);
  void add(clang::Stmt* statement);

  clang::Sema& sema_;
  clang::FunctionDecl& function_;
  clang::SourceLocation location_;
  Syntax syntax_;
  llvm::SmallVector<clang::Stmt*> statements_;
  bool isValid_ = true;
};

/// Gives functions bodies that compile down to the last template they use, which SFINAE cannot
/// tell. Use it only at the end of the file: a template that failed in silence is not tried again,
/// so the user's own use of it would get no error.
class Trials {
 public:
  /// Returns whether `write` gave the function a body.
  bool define(clang::Sema& sema, clang::FunctionDecl& function,
              llvm::function_ref<void(Draft&)> write);

  /// Must see every instantiation. Returns false for one that a trial may have left invalid.
  bool admit(const clang::Decl& declaration);
  /// Must see every class as it is completed. `Holder<Incomplete>&` is a valid parameter, so a
  /// trial may be the first to instantiate the class. This keeps the code generator from laying it
  /// out.
  void forgetIfInvalid(clang::TagDecl& type) const;

 private:
  bool usesBrokenCode(const clang::Stmt* statement,
                      llvm::SmallPtrSetImpl<const clang::Decl*>& seen) const;

  /// What is known while a trial runs.
  struct Running {
    const clang::Sema& sema;
    /// The errors that no instantiation has been blamed for yet.
    clang::DiagnosticErrorTrap newErrors;
  };

  Running* running_ = nullptr;
  llvm::SmallPtrSet<const clang::Decl*, 4> broken_;
};

}  // namespace autoprof
