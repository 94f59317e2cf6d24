// Finds the methods that may run on an object that is half built, half destroyed or moved from.
#pragma once

#include <clang/AST/DeclCXX.h>
#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/TinyPtrVector.h>

namespace autoprof {

class Lifetimes {
 public:
  /// Must see every class as it is completed.
  void addClass(const clang::TagDecl& type);

  /// Whether the method is an assignment, or a constructor, destructor or assignment reaches it by
  /// calls on `this`. Ask at the end of the file, since any of them may be defined after it.
  bool mayRunOnPartialObject(const clang::CXXMethodDecl& method);

 private:
  void visitClass(const clang::CXXRecordDecl* record);
  void visitMethod(const clang::CXXMethodDecl& method);
  void visitStatement(const clang::Stmt* statement);

  llvm::DenseMap<const clang::Decl*, llvm::TinyPtrVector<const clang::CXXRecordDecl*>> derived_;
  llvm::DenseMap<const clang::Decl*, llvm::TinyPtrVector<const clang::CXXMethodDecl*>> overrides_;
  /// Classes and methods, by their canonical declarations.
  llvm::DenseSet<const clang::Decl*> visited_;
};

}  // namespace autoprof
