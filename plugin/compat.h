// Everything that differs between the supported versions of Clang and LLVM.
#pragma once

#include <clang/AST/ASTContext.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/Stmt.h>
#include <clang/Basic/AttributeCommonInfo.h>
#include <clang/Basic/CodeGenOptions.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/Attributes.h>
#include <llvm/IR/DerivedTypes.h>
#include <llvm/IR/Instructions.h>
#include <llvm/Transforms/Scalar/SROA.h>

#include <string>

#if LLVM_VERSION_MAJOR < 18
#include <llvm/Passes/PassPlugin.h>
#endif
#if LLVM_VERSION_MAJOR >= 17
#include <llvm/TargetParser/Triple.h>
#else
#include <llvm/ADT/Triple.h>
#endif
#if LLVM_VERSION_MAJOR >= 21
#include <llvm/Support/ModRef.h>
#endif

namespace llvm {
class PassBuilder;
}

namespace autoprof::compat {

#if LLVM_VERSION_MAJOR >= 18
constexpr auto kCAttributeSyntax = clang::AttributeCommonInfo::AS_C23;
#else
constexpr auto kCAttributeSyntax = clang::AttributeCommonInfo::AS_C2x;
#endif

/// The attributes that promise that a function leaves memory alone.
#if LLVM_VERSION_MAJOR >= 16
constexpr llvm::Attribute::AttrKind kMemoryAttributes[] = {llvm::Attribute::Memory};
#else
constexpr llvm::Attribute::AttrKind kMemoryAttributes[] = {llvm::Attribute::ReadNone,
                                                           llvm::Attribute::ReadOnly};
#endif

inline llvm::Attribute noCapture(llvm::LLVMContext& context) {
#if LLVM_VERSION_MAJOR >= 21
  return llvm::Attribute::getWithCaptureInfo(context, llvm::CaptureInfo::none());
#else
  return llvm::Attribute::get(context, llvm::Attribute::NoCapture);
#endif
}

inline llvm::SROAPass createSroaPass() {
#if LLVM_VERSION_MAJOR >= 16
  return llvm::SROAPass(llvm::SROAOptions::PreserveCFG);
#else
  return llvm::SROAPass();
#endif
}

inline bool startsWith(llvm::StringRef text, llvm::StringRef prefix) {
#if LLVM_VERSION_MAJOR >= 16
  return text.starts_with(prefix);
#else
  return text.startswith(prefix);
#endif
}

inline llvm::PointerType* pointerTo(llvm::Type* pointee) {
#if LLVM_VERSION_MAJOR >= 17
  return llvm::PointerType::getUnqual(pointee->getContext());
#else
  return llvm::PointerType::getUnqual(pointee);
#endif
}

/// A block that keeps the floating-point pragmas of `replaced`, if that is not null.
inline clang::CompoundStmt* createBlock(const clang::ASTContext& context,
                                        llvm::ArrayRef<clang::Stmt*> statements,
                                        clang::SourceRange braces,
                                        [[maybe_unused]] const clang::CompoundStmt* replaced) {
#if LLVM_VERSION_MAJOR >= 15
  const clang::FPOptionsOverride pragmas = replaced && replaced->hasStoredFPFeatures()
                                               ? replaced->getStoredFPFeatures()
                                               : clang::FPOptionsOverride();
  return clang::CompoundStmt::Create(context, statements, pragmas, braces.getBegin(),
                                     braces.getEnd());
#else
  return clang::CompoundStmt::Create(context, statements, braces.getBegin(), braces.getEnd());
#endif
}

inline clang::QualType arrayOf(const clang::ASTContext& context, clang::QualType element,
                               unsigned count) {
#if LLVM_VERSION_MAJOR >= 18
  constexpr auto kNormal = clang::ArraySizeModifier::Normal;
#else
  constexpr auto kNormal = clang::ArrayType::Normal;
#endif
  return context.getConstantArrayType(element, llvm::APInt(64, count), nullptr, kNormal, 0);
}

/// False for a static method, and for one with an explicit object parameter.
inline bool hasThis(const clang::CXXMethodDecl& method) {
#if LLVM_VERSION_MAJOR >= 18
  return method.isImplicitObjectMemberFunction();
#else
  return method.isInstance();
#endif
}

inline clang::Expr* createThis(const clang::ASTContext& context, clang::SourceLocation location,
                               clang::QualType type) {
#if LLVM_VERSION_MAJOR >= 18
  return clang::CXXThisExpr::Create(context, location, type, /*IsImplicit=*/true);
#else
  return new (context) clang::CXXThisExpr(location, type, /*IsImplicit=*/true);
#endif
}

inline bool usesLegacyPassManager([[maybe_unused]] const clang::CodeGenOptions& options) {
#if LLVM_VERSION_MAJOR >= 15
  return false;
#else
  return options.LegacyPassManager;
#endif
}

using PassRegistrar = void (*)(llvm::PassBuilder&);

#if LLVM_VERSION_MAJOR >= 18
inline void addPasses(clang::CodeGenOptions& options, PassRegistrar registrar,
                      const std::string& /*pluginPath*/) {
  options.PassBuilderCallbacks.emplace_back(registrar);
}
#else
// These versions take passes only from a pass plugin, so the library poses as one as well.
inline PassRegistrar passRegistrar;

inline void addPasses(clang::CodeGenOptions& options, PassRegistrar registrar,
                      const std::string& pluginPath) {
  passRegistrar = registrar;
  options.PassPlugins.push_back(pluginPath);
}

extern "C" __attribute__((used, visibility("default"))) inline llvm::PassPluginLibraryInfo
llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "autoprof", "1", passRegistrar};
}
#endif

}  // namespace autoprof::compat
