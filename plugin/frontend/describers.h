// Writes, for each type of argument, the two functions that the markers in markers.h refer to.
#pragma once

#include <clang/Frontend/CompilerInstance.h>

#include <deque>
#include <map>
#include <tuple>

#include "frontend/lifetimes.h"
#include "frontend/rules.h"
#include "frontend/trial.h"

namespace autoprof {

class Describers {
 public:
  struct Functions {
    clang::FunctionDecl* accessors = nullptr;
    clang::FunctionDecl* describer = nullptr;
  };

  Describers(clang::CompilerInstance& compiler, const Rules& rules, Trials& trials,
             Lifetimes& lifetimes);

  /// Whether a `describe=` rule covers the type, or what it points or refers to.
  bool hasRuleFor(clang::QualType type) const;
  /// Whether a rule or argument-dependent lookup may come to use the function.
  bool mayCall(const clang::FunctionDecl& function) const;

  /// Both are null for a type about which there can be nothing to say. `thisOf` is the method if
  /// the argument is its `this`, and null for a parameter.
  Functions declare(clang::QualType type, const clang::CXXMethodDecl* thisOf,
                    clang::SourceLocation location);
  /// Call at the end of the file, where every type and describer is known.
  void defineAll();

 private:
  /// What a type's accessors are to give.
  enum class Role { Shape, Integer, Label };

  struct Request {
    clang::QualType type;
    Role role;
    const Rule* rule;
    const clang::CXXMethodDecl* thisOf;
    Functions functions;
  };

  using Writer = llvm::function_ref<void(Draft&, clang::Expr* object)>;

  const Rule* ruleFor(clang::QualType type) const;
  const Rule* ruleWithin(clang::QualType type) const;
  bool defineDescriber(const Request& request);
  bool defineAccessors(const Request& request);
  /// Applies the writer to what lies behind `depth` optionals and pointers.
  bool define(clang::FunctionDecl& function, clang::QualType type, int depth, Writer write);
  void explainFailure(const Request& request);

  clang::CompilerInstance& compiler_;
  clang::ASTContext& context_;
  std::vector<const Rule*> rules_;
  Trials& trials_;
  Lifetimes& lifetimes_;
  std::map<std::tuple<const clang::Type*, Role, const Rule*, const clang::Decl*>, Functions>
      declared_;
  std::deque<Request> pending_;
  llvm::SmallPtrSet<const Rule*, 4> explained_;
};

}  // namespace autoprof
