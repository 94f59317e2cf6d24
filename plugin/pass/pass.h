// The pass that turns the front end's markers into calls of the runtime's hooks.
#pragma once

#include <string>

namespace clang {
class CodeGenOptions;
}

namespace autoprof {

struct PassSettings {
  /// The selecting rules, one a line.
  std::string rules;
  bool isCxx = false;
};

/// Makes the pass the first to run on the file that is being compiled.
void schedulePass(clang::CodeGenOptions& options, PassSettings settings);

}  // namespace autoprof
