#pragma once

#include <clang/Basic/Diagnostic.h>
#include <llvm/ADT/Twine.h>

namespace autoprof {

/// The message is plain text, so it may quote what the user wrote.
inline void report(clang::DiagnosticsEngine& diagnostics, clang::DiagnosticsEngine::Level level,
                   clang::SourceLocation location, const llvm::Twine& message) {
  diagnostics.Report(location, diagnostics.getCustomDiagID(level, "autoprof: %0")) << message.str();
}

}  // namespace autoprof
