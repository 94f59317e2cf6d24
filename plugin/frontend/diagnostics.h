#pragma once

#include <clang/Basic/Diagnostic.h>
#include <llvm/ADT/Twine.h>

namespace autoprof {

/// The message is plain text, so it may quote what the user wrote.
inline void report(clang::DiagnosticsEngine& diagnostics, clang::DiagnosticsEngine::Level level,
                   clang::SourceLocation location, const llvm::Twine& message) {
  diagnostics.Report(location, diagnostics.getCustomDiagID(level, "autoprof: %0")) << message.str();
}

/// Says that a mark is left out. `-Werror` does not apply, since the program builds without it.
inline void warn(clang::DiagnosticsEngine& diagnostics, const clang::FullSourceLoc& location,
                 const llvm::Twine& message) {
  if (diagnostics.getIgnoreAllWarnings()) return;
  constexpr auto kLevel = clang::DiagnosticsEngine::Warning;
  diagnostics.Report(clang::StoredDiagnostic(kLevel, diagnostics.getCustomDiagID(kLevel, "%0"),
                                             ("autoprof: " + message).str(), location, {}, {}));
}

}  // namespace autoprof
