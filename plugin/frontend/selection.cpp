#include "frontend/selection.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/ASTLambda.h>
#include <clang/AST/Attr.h>
#include <clang/AST/Expr.h>
#include <clang/Basic/SourceManager.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>

#include "compat.h"
#include "frontend/attributes.h"

namespace autoprof {
namespace {

bool matchesTail(const std::string& glob, llvm::SmallString<256>& path) {
  const char* text = path.c_str();
  for (size_t i = 0; i < path.size(); ++i) {
    if ((i == 0 || text[i - 1] == '/') && matchesGlob(glob, text + i)) return true;
  }
  return false;
}

bool matchesFileOrFolder(const std::string& glob, llvm::SmallString<256>& path) {
  return matchesTail(glob, path) || matchesTail(glob + "/*", path);
}

/// `*`, `*.h` and `src/*` mean the project's files, though they match those of libraries too.
bool namesFileOrFolder(llvm::StringRef glob) {
  return llvm::any_of(llvm::split(glob, '/'), [](llvm::StringRef part) {
    return !part.empty() && part.find_first_of("*?[") == llvm::StringRef::npos && part != "src" &&
           part != "include";
  });
}

/// Under nvcc the toolkit's headers are not system headers.
bool isInCudaToolkit(llvm::StringRef path) {
  while (!(path = llvm::sys::path::parent_path(path)).empty()) {
    if (llvm::sys::fs::exists(path + "/crt/host_defines.h")) return true;
  }
  return false;
}

bool isGeneratedByNvcc(llvm::StringRef file) {
  return file.contains(".cudafe1.") || file.contains(".fatbin.c") ||
         file.contains("nvcc_internal_");
}

bool hasPrefix(const clang::NamedDecl* declaration, llvm::StringRef prefix) {
  return declaration && declaration->getIdentifier() &&
         compat::startsWith(declaration->getName(), prefix);
}

/// nvcc hands the host compiler each kernel as an ordinary function that calls a launch stub.
bool isLaunchStub(const clang::FunctionDecl* function) {
  return hasPrefix(function, "__device_stub_") || hasPrefix(function, "__wrapper__device_stub_");
}

bool isDeviceCode(const clang::FunctionDecl& function) {
  if (function.hasAttr<clang::CUDAGlobalAttr>() || isLaunchStub(&function) ||
      (function.hasAttr<clang::CUDADeviceAttr>() && !function.hasAttr<clang::CUDAHostAttr>()))
    return true;
  const auto* body = llvm::dyn_cast<clang::CompoundStmt>(function.getBody());
  if (!body || body->body_empty()) return false;
  // nvcc replaces the body of a device function with one that declares `___` and exits.
  if (const auto* first = llvm::dyn_cast<clang::DeclStmt>(body->body_front())) {
    const auto* variable = llvm::dyn_cast<clang::VarDecl>(*first->decl_begin());
    return hasPrefix(variable, "___") && variable->getName() == "___";
  }
  const auto* first = llvm::dyn_cast<clang::Expr>(body->body_front());
  const auto* call = first ? llvm::dyn_cast<clang::CallExpr>(first->IgnoreImplicit()) : nullptr;
  return call && isLaunchStub(call->getDirectCallee());
}

/// nvcc gives these the user's own file as their location.
bool isRegistrationCode(const clang::FunctionDecl& function) {
  return hasPrefix(&function, "__nv_") || hasPrefix(&function, "__sti__");
}

/// The class whose attributes and rules apply to the function. A lambda has none.
const clang::CXXRecordDecl* classOf(const clang::FunctionDecl& function) {
  const auto* method = llvm::dyn_cast<clang::CXXMethodDecl>(&function);
  return method && !method->getParent()->isLambda() ? method->getParent() : nullptr;
}

/// Rules that give the same site, such as two for one kind of step, share it.
void addSite(std::vector<Site>& sites, autoprof_site_type type, llvm::StringRef name,
             const Rule& rule) {
  const auto same = llvm::find_if(sites, [&](const Site& site) {
    return site.type == type && (type == AUTOPROF_SITE_RANGE || site.name == name);
  });
  Site& site = same != sites.end() ? *same : sites.emplace_back(Site{type, name.str(), "", false});
  site.rules += (site.rules.empty() ? "" : "\n") + rule.text;
}

int nestingDepth(autoprof_site_type type) {
  constexpr autoprof_site_type kOutermostFirst[] = {AUTOPROF_SITE_CAPTURE, AUTOPROF_SITE_STEP_BEGIN,
                                                    AUTOPROF_SITE_STEP_END, AUTOPROF_SITE_STEP,
                                                    AUTOPROF_SITE_RANGE};
  return static_cast<int>(llvm::find(kOutermostFirst, type) - kOutermostFirst);
}

/// A step or a capture shows in the trace already, so a range around the same call is kept only if
/// the user gave it a name.
void dropRedundantRange(std::vector<Site>& sites, llvm::StringRef functionName) {
  const auto shown = llvm::find_if(sites, [](const Site& site) {
    return site.type == AUTOPROF_SITE_STEP || site.type == AUTOPROF_SITE_CAPTURE;
  });
  const Site& range = sites.back();
  if (shown == sites.end() || range.type != AUTOPROF_SITE_RANGE || range.name != functionName)
    return;
  if (!shown->rules.empty() && !range.rules.empty()) shown->rules += "\n";
  shown->rules += range.rules;
  sites.pop_back();
}

/// The name of the function's own attribute, or else of the nearest that it overrides.
std::optional<llvm::StringRef> findInherited(const clang::FunctionDecl& function,
                                             AttributeKind kind) {
  if (const auto own = findAnnotation(function, kind)) return own->name;
  const auto* method = llvm::dyn_cast<clang::CXXMethodDecl>(&function);
  if (!method) return std::nullopt;
  for (const clang::CXXMethodDecl* overridden : method->overridden_methods()) {
    if (findAnnotation(*overridden, AttributeKind::Skip)) continue;
    if (const auto name = findInherited(*overridden, kind)) return name;
    // A class's name is not handed down, so that its implementations can be told apart.
    if (findAnnotation(*overridden->getParent(), kind)) return "";
  }
  return std::nullopt;
}

/// A site's name is empty where it is the function's.
std::vector<Site> sitesByAttribute(const clang::FunctionDecl& function) {
  std::vector<Site> sites;
  if (const auto capture = findInherited(function, AttributeKind::Capture))
    sites.push_back({AUTOPROF_SITE_CAPTURE, capture->str(), "", true});
  if (const auto step = findInherited(function, AttributeKind::Step))
    sites.push_back({AUTOPROF_SITE_STEP, step->empty() ? "step" : step->str(), "", true});

  const clang::CXXRecordDecl* owner = classOf(function);
  if (const auto range = findAnnotation(function, AttributeKind::Range)) {
    sites.push_back({AUTOPROF_SITE_RANGE, range->name.str(), "", true});
  } else if (const auto all = owner ? findAnnotation(*owner, AttributeKind::Range) : std::nullopt) {
    // The class's name stands in for its own in the names of its methods.
    std::string name;
    if (!all->name.empty())
      name =
          all->name.str() + qualifiedName(function).full.substr(qualifiedName(*owner).full.size());
    sites.push_back({AUTOPROF_SITE_RANGE, name, "", true});
  } else if (const auto inherited = findInherited(function, AttributeKind::Range)) {
    sites.push_back({AUTOPROF_SITE_RANGE, inherited->str(), "", true});
  }
  return sites;
}

}  // namespace

Selector::Selector(const Rules& rules)
    : rules_(rules), hasSelectingRules_(llvm::any_of(rules.rules, isSelecting)) {}

Selection Selector::select(const clang::FunctionDecl& function, bool hasAnnotatedBlocks) {
  Selection selection{sitesByAttribute(function), std::nullopt};
  std::vector<Site>& sites = selection.sites;
  const SourceFile* file = hasSelectingRules_ ? &fileOf(function) : nullptr;
  const bool isOpenToRules = file && !file->isForeign && !isRegistrationCode(function);
  if (!sites.empty() || isOpenToRules) {
    const QualifiedName name = qualifiedName(function);
    if (isOpenToRules) addSitesByRule(function, name, *file, sites);
    for (Site& site : sites) {
      if (site.name.empty()) site.name = name.full;
    }
    llvm::stable_sort(sites, [](const Site& left, const Site& right) {
      return nestingDepth(left.type) < nestingDepth(right.type);
    });
    if (!sites.empty()) dropRedundantRange(sites, name.full);
  }
  if (!sites.empty() || hasAnnotatedBlocks) selection.exclusion = exclusionOf(function);
  return selection;
}

const Selector::SourceFile& Selector::fileOf(const clang::FunctionDecl& function) {
  const clang::SourceManager& sources = function.getASTContext().getSourceManager();
  const clang::PresumedLoc place = sources.getPresumedLoc(function.getLocation());
  const llvm::StringRef spelling = place.isValid() ? place.getFilename() : "";
  auto [entry, isNew] = files_.try_emplace(spelling);
  SourceFile& file = entry->second;
  if (!isNew) return file;

  llvm::SmallString<256> path(spelling);
  llvm::SmallString<256> resolved;
  sources.getFileManager().makeAbsolutePath(path);
  if (llvm::sys::fs::real_path(path, resolved)) resolved.clear();
  llvm::sys::path::remove_dots(path, /*remove_dot_dot=*/true);

  const bool isLibrary = sources.isInSystemHeader(function.getLocation()) || isInCudaToolkit(path);
  for (const Rule& rule : rules_.rules) {
    if (rule.kind == Rule::Kind::Source && (!isLibrary || namesFileOrFolder(rule.glob)) &&
        (matchesFileOrFolder(rule.glob, path) || matchesFileOrFolder(rule.glob, resolved)))
      file.rules.push_back(&rule);
  }
  file.isForeign = (isLibrary && file.rules.empty()) || isGeneratedByNvcc(spelling);
  return file;
}

void Selector::addSitesByRule(const clang::FunctionDecl& function, const QualifiedName& name,
                              const SourceFile& file, std::vector<Site>& sites) const {
  const clang::CXXRecordDecl* owner = classOf(function);
  const QualifiedName className = owner ? qualifiedName(*owner) : QualifiedName();
  // `step=train*` means a function, and not the lambdas in it as well.
  const auto isStep = [&](const Rule& rule) {
    return matchesName(rule.glob, name) && (!clang::isLambdaCallOperator(&function) ||
                                            llvm::StringRef(rule.glob).contains("lambda"));
  };
  for (const Rule& rule : rules_.rules) {
    switch (rule.kind) {
      case Rule::Kind::Range:
        if (matchesName(rule.glob, name) || (owner && matchesName(rule.glob, className)))
          addSite(sites, AUTOPROF_SITE_RANGE, "", rule);
        break;
      case Rule::Kind::Source:
        if (llvm::is_contained(file.rules, &rule)) addSite(sites, AUTOPROF_SITE_RANGE, "", rule);
        break;
      case Rule::Kind::Step:
        if (isStep(rule)) addSite(sites, AUTOPROF_SITE_STEP, rule.value, rule);
        break;
      case Rule::Kind::StepBegin:
        if (isStep(rule)) addSite(sites, AUTOPROF_SITE_STEP_BEGIN, rule.value, rule);
        break;
      case Rule::Kind::StepEnd:
        if (isStep(rule)) addSite(sites, AUTOPROF_SITE_STEP_END, rule.value, rule);
        break;
      case Rule::Kind::Skip:
      case Rule::Kind::Describe:
        break;
    }
  }
}

std::optional<Exclusion> Selector::exclusionOf(const clang::FunctionDecl& function) const {
  if (function.isConsteval()) return Exclusion{"it is consteval"};
  if (isDeviceCode(function)) return Exclusion{"it is device code"};

  // Skipping a function or a class covers all that is defined inside it.
  for (const clang::DeclContext* scope = &function; !scope->isFileContext();
       scope = scope->getParent()) {
    const auto* declaration = llvm::dyn_cast<clang::NamedDecl>(scope);
    if (!declaration) continue;
    if (findAnnotation(*declaration, AttributeKind::Skip))
      return Exclusion{"it is skipped by attribute"};
    std::optional<QualifiedName> name;
    for (const Rule& rule : rules_.rules) {
      if (rule.kind != Rule::Kind::Skip) continue;
      if (!name) name = qualifiedName(*declaration);
      if (matchesName(rule.glob, *name)) return Exclusion{"it is skipped by " + rule.text};
    }
  }
  if (function.hasAttr<clang::NakedAttr>()) return Exclusion{"it is naked", true};
  return std::nullopt;
}

}  // namespace autoprof
