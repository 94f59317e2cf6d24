// Builds syntax trees directly. They are valid in C and C++, and raise no diagnostics.
#pragma once

#include <clang/AST/ASTContext.h>
#include <clang/AST/Expr.h>

#include <optional>

namespace autoprof {

/// A block that Syntax::scope made, as it is found later, or in an instantiation.
struct ScopeBlock {
  /// Its initializer is the site's marker, or 0 if there is no site.
  clang::VarDecl* variable;
  clang::Stmt* body;
};

class Syntax {
 public:
  /// All that it builds is placed at `location`.
  Syntax(clang::ASTContext& context, clang::SourceLocation location)
      : context_(context), location_(location) {}

  clang::Expr* integer(uint64_t value) const;
  clang::Expr* text(llvm::StringRef value) const;
  /// An lvalue.
  clang::Expr* reference(clang::ValueDecl& declaration) const;
  /// The address of a variable, a function, or what a reference refers to.
  clang::Expr* address(clang::ValueDecl& declaration) const;
  /// Converts to `const void*`; null gives a null pointer.
  clang::Expr* opaque(clang::Expr* pointer) const;

  /// The arguments must have the types of the function's parameters.
  clang::Expr* call(clang::FunctionDecl& function, llvm::ArrayRef<clang::Expr*> arguments) const;
  /// Calls the marker with this name.
  clang::Expr* mark(const char* name, llvm::ArrayRef<clang::Expr*> arguments) const;

  clang::Stmt* nothing() const;
  clang::Stmt* declaration(clang::VarDecl& variable) const;
  clang::CompoundStmt* block(llvm::ArrayRef<clang::Stmt*> statements) const;
  /// A new block, since a template may share the old one with its instantiations.
  clang::CompoundStmt* prepend(llvm::ArrayRef<clang::Stmt*> statements,
                               const clang::CompoundStmt* block) const;

  /// A new block with the same statements, which begins at `location`.
  clang::CompoundStmt* contents(const clang::CompoundStmt& block) const;

  /// Puts the body behind a variable whose cleanup, which Clang runs on every way out, marks the
  /// scope's end.
  clang::CompoundStmt* scope(clang::Stmt* body, clang::DeclContext& function) const;
  static std::optional<ScopeBlock> asScope(clang::Stmt& statement);

  clang::VarDecl* variable(clang::DeclContext& function, llvm::StringRef name,
                           clang::QualType type) const;
  /// Declares a function that does not throw, and that lookup does not find. It returns nothing
  /// unless a result is given.
  clang::FunctionDecl* function(llvm::StringRef symbol, llvm::ArrayRef<clang::QualType> parameters,
                                clang::StorageClass storage, clang::QualType result = {}) const;

  clang::QualType opaqueType() const;

 private:
  clang::Expr* convert(clang::Expr* value, clang::QualType type, clang::CastKind kind) const;
  clang::FunctionDecl* markerFunction(const char* name,
                                      llvm::ArrayRef<clang::QualType> parameters) const;

  clang::ASTContext& context_;
  clang::SourceLocation location_;
};

/// Whether the statement calls the marker with this name.
bool isMarker(const clang::Stmt& statement, llvm::StringRef name);

}  // namespace autoprof
