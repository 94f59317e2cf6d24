#include <iostream>
#include <memory>

#include "commands/commands.h"
#include "launch/checks.h"
#include "support/format.h"

namespace autoprof {
namespace {

using Verdict = Diagnosis::Verdict;

struct DoctorArguments {
  std::string compiler;
  bool needsGpu = false;
};

class Checkup {
 public:
  /// Returns whether later checks can rely on this part.
  bool show(const char* part, const Diagnosis& diagnosis) {
    constexpr const char* kLabels[] = {"ok", "skipped", "warning", "FAILED"};
    const bool needsFix = diagnosis.verdict >= Verdict::Warning;
    std::cout << format("{:<9}{:<11}{}\n", kLabels[static_cast<int>(diagnosis.verdict)], part,
                        diagnosis.detail)
              << (needsFix ? format("{:<20}fix: {}\n", "", diagnosis.fix) : "") << std::flush;
    hasFailed_ |= diagnosis.verdict == Verdict::Failed;
    return diagnosis.verdict == Verdict::Ok || diagnosis.verdict == Verdict::Warning;
  }

  bool hasFailed() const { return hasFailed_; }

 private:
  bool hasFailed_ = false;
};

int examine(const DoctorArguments& arguments) {
  const std::string compiler = arguments.compiler.empty() ? defaultCompiler() : arguments.compiler;
  Checkup checkup;
  checkup.show("variables", checkVariables());
  const bool hasRuntime = checkup.show("runtime", checkRuntime());
  const bool hasClang = checkup.show("compiler", checkCompiler(compiler));
  checkup.show("plugin", hasClang ? checkPlugin(compiler, hasRuntime)
                                  : Diagnosis{Verdict::Skipped, "it needs a Clang"});
  const bool hasDriver = checkup.show("driver", checkDriver(arguments.needsGpu));
  checkup.show("CUPTI", hasDriver && hasRuntime
                            ? checkCupti()
                            : Diagnosis{Verdict::Skipped,
                                        hasDriver ? "it needs the runtime" : "it needs a GPU"});
  checkup.show("clock", checkClock(hasRuntime));
  checkup.show("sampling", checkSampling());
  return checkup.hasFailed() ? 1 : 0;
}

}  // namespace

Command doctorCommand() {
  const auto state = std::make_shared<DoctorArguments>();
  return {"doctor",
          "Try the compiler, the libraries, the GPU and the clock; exit with 1 if one fails",
          {"autoprof doctor", "autoprof doctor --compiler clang++-19 --gpu"},
          {{"--compiler", "PROGRAM", "The compiler to try. By default `CXX`, or else `clang++`.",
            &state->compiler},
           {"--gpu", "", "Fail on a machine without a GPU.", &state->needsGpu}},
          [state] { return examine(*state); }};
}

}  // namespace autoprof
