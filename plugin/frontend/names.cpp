#include "frontend/names.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/ASTLambda.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/Basic/SourceManager.h>
#include <llvm/Support/Path.h>

#include "frontend/rules.h"

namespace autoprof {
namespace {

clang::PrintingPolicy policyForNames(const clang::ASTContext& context) {
  clang::PrintingPolicy policy(context.getLangOpts());
  policy.SuppressUnwrittenScope = true;
  policy.SuppressTagKeyword = true;
  policy.SplitTemplateClosers = false;
  policy.AnonymousTagLocations = false;
  return policy;
}

/// Empty for a scope that the qualified name leaves out.
std::string ownName(const clang::NamedDecl& declaration) {
  if (const auto* space = llvm::dyn_cast<clang::NamespaceDecl>(&declaration))
    return space->isInline() ? "" : space->getNameAsString();
  if (const auto* tag = llvm::dyn_cast<clang::TagDecl>(&declaration)) {
    const clang::TypedefNameDecl* alias = tag->getTypedefNameForAnonDecl();
    return alias ? alias->getNameAsString() : tag->getNameAsString();
  }
  if (const auto* method = llvm::dyn_cast<clang::CXXMethodDecl>(&declaration)) {
    const clang::CXXRecordDecl& owner = *method->getParent();
    if (clang::isLambdaCallOperator(method))
      return "lambda@" + fileAndLine(owner.getLocation(), method->getASTContext());
    if (llvm::isa<clang::CXXConstructorDecl>(method)) return ownName(owner);
    if (llvm::isa<clang::CXXDestructorDecl>(method)) return "~" + ownName(owner);
    if (const auto* conversion = llvm::dyn_cast<clang::CXXConversionDecl>(method)) {
      return "operator " +
             conversion->getConversionType().getAsString(policyForNames(method->getASTContext()));
    }
  }
  return declaration.getNameAsString();
}

void appendTemplateArguments(const clang::NamedDecl& declaration, std::string& name) {
  const clang::TemplateArgumentList* arguments = nullptr;
  const clang::TemplateDecl* primary = nullptr;
  if (const auto* function = llvm::dyn_cast<clang::FunctionDecl>(&declaration)) {
    arguments = function->getTemplateSpecializationArgs();
    primary = function->getPrimaryTemplate();
  } else if (const auto* record =
                 llvm::dyn_cast<clang::ClassTemplateSpecializationDecl>(&declaration)) {
    arguments = &record->getTemplateArgs();
    primary = record->getSpecializedTemplate();
  }
  if (!arguments || !primary) return;
  llvm::raw_string_ostream stream(name);
  clang::printTemplateArgumentList(stream, arguments->asArray(),
                                   policyForNames(declaration.getASTContext()),
                                   primary->getTemplateParameters());
}

void appendName(const clang::Decl& declaration, QualifiedName& name) {
  if (const clang::DeclContext* parent = declaration.getDeclContext())
    appendName(*clang::Decl::castFromDeclContext(parent), name);
  const auto* named = llvm::dyn_cast<clang::NamedDecl>(&declaration);
  std::string own = named ? ownName(*named) : "";
  if (own.empty()) return;
  if (!name.bare.empty()) own.insert(0, "::");
  name.bare += own;
  name.full += own;
  appendTemplateArguments(*named, name.full);
}

}  // namespace

QualifiedName qualifiedName(const clang::NamedDecl& declaration) {
  QualifiedName name;
  appendName(declaration, name);
  return name;
}

bool matchesName(const std::string& glob, const QualifiedName& name) {
  if (matchesGlob(glob, name.bare.c_str())) return true;
  // Otherwise `*Linear*` would select every function that is instantiated with a Linear.
  return llvm::StringRef(glob).contains('<') && matchesGlob(glob, name.full.c_str());
}

std::string typeName(clang::QualType type, const clang::ASTContext& context) {
  return type.getNonReferenceType().getUnqualifiedType().getAsString(policyForNames(context));
}

std::string fileAndLine(clang::SourceLocation location, const clang::ASTContext& context) {
  const clang::PresumedLoc place = context.getSourceManager().getPresumedLoc(location);
  if (place.isInvalid()) return "?";
  return (llvm::sys::path::filename(place.getFilename()) + ":" + llvm::Twine(place.getLine()))
      .str();
}

}  // namespace autoprof
