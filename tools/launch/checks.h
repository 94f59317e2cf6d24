// The checks of `autoprof doctor`. Each tries the real thing, in a child process that may crash.
#pragma once

#include <string>

namespace autoprof {

struct Finding {
  enum class Verdict { Ok, Skipped, Warning, Failed };

  Verdict verdict;
  std::string detail;
  std::string fix = {};
};

/// The AUTOPROF_* variables, and those of other tools.
Finding checkVariables();

/// The Clang that a user would compile with.
std::string defaultCompiler();
Finding checkCompiler(const std::string& compiler);
/// Compiles a program, and records it too if the runtime works.
Finding checkPlugin(const std::string& compiler, bool runtimeWorks);

Finding checkRuntime();
Finding checkClock(bool runtimeWorks);

/// Without `required`, a machine that has no GPU is in order.
Finding checkDriver(bool required);
/// Needs a working runtime and driver.
Finding checkCupti();

}  // namespace autoprof
