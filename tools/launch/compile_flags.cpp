#include "launch/compile_flags.h"

#include <algorithm>

#include "launch/installation.h"
#include "options/bad_value.h"
#include "support/environment.h"
#include "support/format.h"
#include "support/text.h"

namespace autoprof {
namespace {

std::string pluginFlag() {
  if (!std::filesystem::exists(pluginPath())) {
    throw BadValue(
        format("the plugin is missing: there is no {}; build autoprof with Clang's "
               "headers installed, and without -DAUTOPROF_CLANG=OFF",
               quote(pluginPath().native())));
  }
  return "-fplugin=" + pluginPath().native();
}

/// nvcc splits such a value at commas, and then hands it to a shell.
std::string throughNvcc(const std::string& flag) {
  return flag.find_first_of(" ,") == std::string::npos ? flag : '"' + flag + '"';
}

Words requireClangs() {
  Words clangs = usableClangs();
  if (clangs.empty()) {
    throw BadValue(R"(no Clang on PATH has a plugin; "autoprof doctor" says what to install)");
  }
  return clangs;
}

std::string hostCompiler() {
  const Words clangs = requireClangs();
  const auto nvcc = findCudaProgram("nvcc");
  if (!nvcc) return clangs.front();
  // Each release of nvcc refuses the newest Clangs.
  std::string refusal;
  for (const std::string& clang : clangs) {
    const Outcome trial = runProgram({*nvcc, "-ccbin", clang, "-x", "cu", "-E", "/dev/null"});
    if (trial.succeeded) return clang;
    refusal = trial.errors.substr(std::min(trial.errors.find("error"), trial.errors.size()));
  }
  throw BadValue(
      format("{} accepts none of the Clangs that have a plugin ({}): {}; build autoprof "
             "for an older one too, with -DAUTOPROF_CLANG",
             quote(nvcc->native()), shellLine(clangs), quote(refusal)));
}

Words withIncludes(Words flags) {
  for (const std::string& flag : includeFlags()) flags.push_back(flag);
  return flags;
}

std::optional<int> clangMajorIn(const std::string& banner) {
  constexpr std::string_view kLabel = "clang version ";
  const size_t label = banner.find(kLabel);
  if (label == std::string::npos) return std::nullopt;
  const std::string version = banner.substr(label + kLabel.size());
  const auto major = parseInteger(version.substr(0, version.find('.')));
  return major ? std::optional(static_cast<int>(*major)) : std::nullopt;
}

}  // namespace

std::optional<int> clangMajor(const std::string& compiler) {
  return clangMajorIn(runProgram({compiler, "--version"}).out);
}

Words usableClangs() {
  const std::vector<int> majors = pluginMajors();
  const int plain = clangMajor("clang++").value_or(0);
  Words clangs;
  if (std::count(majors.begin(), majors.end(), plain) > 0) clangs.emplace_back("clang++");
  for (const int major : majors) {
    const std::string name = format("clang++-{}", major);
    if (major != plain && findProgram(name)) clangs.push_back(name);
  }
  return clangs;
}

std::string compilerForPlugin() {
  std::string chosen(environmentValue("CXX"));
  if (chosen.empty()) return requireClangs().front();
  // Build tools hand it to a shell, as it may be "ccache clang++".
  const std::optional<int> major =
      clangMajorIn(runProgram({"sh", "-c", chosen + " --version"}).out);
  const std::vector<int> majors = pluginMajors();
  if (major && std::count(majors.begin(), majors.end(), *major) > 0) return chosen;
  throw BadValue(format("CXX={} is no Clang that has a plugin; unset it, or set it to {}",
                        quote(chosen), requireClangs().front()));
}

Words clangFlags() {
  return withIncludes({pluginFlag()});
}

Words nvccFlags() {
  const std::string plugin = throughNvcc(pluginFlag());
  return withIncludes({"-ccbin", hostCompiler(), "-Xcompiler", plugin});
}

Words includeFlags() {
  // Naming the system's own folder would upset the order of its headers.
  if (includeFolder() == "/usr/include") return {};
  return {"-I" + includeFolder().native()};
}

Words linkFlags(bool forNvcc) {
  const std::string folder = libraryFolder();
  const std::string rpath = "-rpath=" + folder;
  if (folder == "/usr/lib") return {"-lautoprof_rt"};
  return {"-L" + folder, "-Xlinker", forNvcc ? throughNvcc(rpath) : rpath, "-lautoprof_rt"};
}

}  // namespace autoprof
