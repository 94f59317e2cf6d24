// Decides, from attributes and rules, which sites a function gets.
#pragma once

#include <clang/AST/Decl.h>
#include <llvm/ADT/StringMap.h>

#include <optional>
#include <string>
#include <vector>

#include "autoprof/abi.h"
#include "frontend/names.h"
#include "frontend/rules.h"

namespace autoprof {

struct Site {
  autoprof_site_type type;
  std::string name;
  /// The rules that chose it, one a line.
  std::string rules;
  bool isByAttribute;
};

/// Why a function and its blocks must be left alone.
struct Exclusion {
  std::string reason;
  /// False if the user asked for it, or if the function never runs on the host.
  bool deservesWarning = false;
};

struct Selection {
  /// Outermost first, and a range last.
  std::vector<Site> sites;
  std::optional<Exclusion> exclusion;
};

class Selector {
 public:
  explicit Selector(const Rules& rules);

  /// `hasAnnotatedBlocks` asks for the exclusion even if the function itself gets no site.
  Selection select(const clang::FunctionDecl& function, bool hasAnnotatedBlocks);

 private:
  struct SourceFile {
    /// Whether it belongs to the system or to the CUDA toolkit, and no rule names it.
    bool isForeign = false;
    std::vector<const Rule*> rules;
  };

  const SourceFile& fileOf(const clang::FunctionDecl& function);
  void addSitesByRule(const clang::FunctionDecl& function, const QualifiedName& name,
                      const SourceFile& file, std::vector<Site>& sites) const;
  std::optional<Exclusion> exclusionOf(const clang::FunctionDecl& function) const;

  const Rules& rules_;
  bool hasSelectingRules_;
  llvm::StringMap<SourceFile> files_;
};

}  // namespace autoprof
