// The checks of `autoprof doctor`. Each tries the real thing, in a child process that may crash.
#pragma once

#include <string>

namespace autoprof {

struct Diagnosis {
  enum class Verdict { Ok, Skipped, Warning, Failed };

  Verdict verdict;
  std::string detail;
  std::string fix = {};
};

/// The AUTOPROF_* variables, and those of other tools.
Diagnosis checkVariables();

/// The Clang that a user would compile with.
std::string defaultCompiler();
Diagnosis checkCompiler(const std::string& compiler);
/// Compiles a program, and records it too if the runtime works.
Diagnosis checkPlugin(const std::string& compiler, bool runtimeWorks);

Diagnosis checkRuntime();
Diagnosis checkClock(bool runtimeWorks);
Diagnosis checkSampling();

/// Without `required`, a machine that has no GPU is in order.
Diagnosis checkDriver(bool required);
/// Needs a working runtime and driver.
Diagnosis checkCupti();

}  // namespace autoprof
