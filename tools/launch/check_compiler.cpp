#include <algorithm>
#include <cstdlib>

#include "launch/checks.h"
#include "launch/compile_flags.h"
#include "launch/installation.h"
#include "launch/trial.h"
#include "support/environment.h"
#include "support/files.h"
#include "support/format.h"
#include "support/text.h"

namespace autoprof {
namespace {

using Verdict = Diagnosis::Verdict;

constexpr std::string_view kProgram = R"(#include <autoprof/autoprof.h>
AUTOPROF_RANGE static int doctor_range(int value) { return value - 1; }
AUTOPROF_STEP static int doctor_step(int value) { return doctor_range(value); }
int main(int count, char** words) { return doctor_step(count); }
)";

std::string howToGetClang() {
  const Words usable = usableClangs();
  if (!usable.empty()) return "compile with " + usable.front();
  const std::vector<int> majors = pluginMajors();
  if (majors.empty()) return "install Clang 14 or later, and build autoprof again";
  return format("install Clang {0} (on Debian and Ubuntu, clang-{0})", majors.front());
}

}  // namespace

std::string defaultCompiler() {
  // It may have a wrapper before it and flags after it, as in "ccache clang++ -m64".
  for (const std::string_view word : splitList(environmentValue("CXX"), ' ')) {
    if (!endsWith(word, "ccache") && !endsWith(word, "distcc")) return std::string(word);
  }
  if (findProgram("clang++")) return "clang++";
  const Words usable = usableClangs();
  return usable.empty() ? "clang++" : usable.front();
}

Diagnosis checkCompiler(const std::string& compiler) {
  const auto path = findProgram(compiler);
  if (!path) return {Verdict::Failed, quote(compiler) + " was not found", howToGetClang()};
  const auto major = clangMajor(compiler);
  if (!major) {
    return {Verdict::Failed,
            printable(path->native()) + " is not Clang, so it cannot load the plugin",
            howToGetClang() + "; other compilers can use only the API"};
  }
  return {Verdict::Ok, format("{} is Clang {}", printable(path->native()), *major)};
}

Diagnosis checkPlugin(const std::string& compiler, bool runtimeWorks) {
  const int major = clangMajor(compiler).value_or(0);
  const std::vector<int> majors = pluginMajors();
  const std::string rebuild = format(
      "install libclang-{0}-dev and llvm-{0}-dev, and build autoprof with -DAUTOPROF_CLANG={0}",
      major);
  if (!std::filesystem::exists(pluginPath())) {
    return {Verdict::Failed, "there is no " + printable(pluginPath().native()), rebuild};
  }
  if (std::count(majors.begin(), majors.end(), major) == 0) {
    return {Verdict::Failed,
            format("{} has no plugin for Clang {}", printable(libraryFolder().native()), major),
            majors.empty() ? rebuild : howToGetClang() + ", or " + rebuild};
  }

  const Trial trial;
  NewFile source(trial.folder() / "doctor.cpp");
  source.write(kProgram);
  source.publish();
  const std::string program = trial.folder() / "doctor";
  Words command = clangFlags();
  command.insert(command.begin(), {compiler, source.path(), "-o", program});
  if (const Outcome compiled = runProgram(command); !compiled.succeeded) {
    return {Verdict::Failed, "a small program does not compile: " + faultOf(compiled),
            "if this compiler builds other programs, build and install autoprof again for it"};
  }
  const std::string plugin = printable(pluginPath().native());
  if (!runtimeWorks) return {Verdict::Ok, plugin + " compiles a program"};

  const Outcome ran = trial.run("cpu", [&] {
    setenv("AUTOPROF_STEPS", "0", /*replace=*/1);
    return execute({program});
  });
  if (!ran.succeeded || trial.summary().find("doctor_range") == std::string::npos) {
    return {Verdict::Failed, "a small program compiles, but records no range: " + faultOf(ran),
            "install the plugin and the runtime from one build, and let TMPDIR hold programs"};
  }
  return {Verdict::Ok, plugin + " compiles a program that records its ranges"};
}

}  // namespace autoprof
