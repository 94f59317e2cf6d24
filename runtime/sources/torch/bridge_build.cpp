#include "sources/torch/bridge_build.h"

#include <dirent.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "sources/torch/record_function.h"
#include "support/elf_file.h"
#include "support/environment.h"
#include "support/files.h"
#include "support/format.h"
#include "support/modules.h"
#include "support/paths.h"
#include "support/text.h"
#include "system/shell_command.h"

namespace autoprof::torch {
namespace {

constexpr size_t kLongestFile = size_t{1} << 20U;

std::string shellWord(std::string_view text) {
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? "'\\''" : std::string(1, c);
  return word + '\'';
}

/// Sorted, and without the hidden ones.
std::vector<std::string> namesIn(const std::string& folder) {
  std::vector<std::string> names;
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
  while (const dirent* entry = listing ? readdir(listing.get()) : nullptr) {
    if (entry->d_name[0] != '.') names.emplace_back(entry->d_name);
  }
  std::sort(names.begin(), names.end());
  return names;
}

/// It changes when the file does. An archive, such as an image's layer, keeps whole seconds only.
std::string stampOf(const std::string& path) {
  struct stat status{};
  stat(path.c_str(), &status);
  return format("{} {} {}\n", path, status.st_size, status.st_mtime);
}

/// As the shell would find it. Empty if there is none.
std::string findProgram(std::string_view name) {
  const auto ifRunnable = [](std::string path) {
    return access(path.c_str(), X_OK) == 0 ? std::move(path) : std::string();
  };
  if (name.find('/') != std::string_view::npos) return ifRunnable(std::string(name));
  const std::string_view folders = environmentValue("PATH");
  for (const std::string_view folder :
       splitList(folders.empty() ? "/usr/bin:/bin" : folders, ':')) {
    std::string path = ifRunnable(format("{}/{}", folder, name));
    if (!path.empty()) return path;
  }
  return {};
}

/// The program and its first arguments.
std::vector<std::string> findCompiler() {
  const std::string_view chosen = trim(environmentValue("CXX"));
  if (chosen.empty()) {
    for (const char* name : {"c++", "g++", "clang++"}) {
      if (std::string path = findProgram(name); !path.empty()) return {std::move(path)};
    }
    throw Unavailable("no C++ compiler is on PATH; install g++, or set CXX");
  }
  if (std::string path = findProgram(chosen); !path.empty()) return {std::move(path)};
  // As in "ccache g++".
  std::vector<std::string> words;
  for (const std::string_view word : splitList(chosen, ' ')) words.emplace_back(word);
  words[0] = findProgram(words[0]);
  if (words[0].empty()) {
    throw Unavailable(format("CXX is {}, which is no program; correct or unset it", quote(chosen)));
  }
  return words;
}

std::string findHeaders(const std::string& libtorch) {
  const std::string folder = folderOf(libtorch);
  // Wheels, libtorch's archives and conda's newer packages have the first.
  std::vector<std::string> candidates{folder + "/../include"};
  for (const std::string& name : namesIn(folder)) {
    if (!startsWith(name, "python3")) continue;
    candidates.push_back(format("{}/{}/site-packages/torch/include", folder, name));
  }
  // Debian's libraries lie one level deeper.
  candidates.push_back(folder + "/../../include");
  for (const std::string& candidate : candidates) {
    if (access((candidate + "/ATen/record_function.h").c_str(), R_OK) == 0) {
      return canonicalPath(candidate.c_str());
    }
  }
  throw Unavailable(
      "there is no include/ATen/record_function.h near it; install PyTorch's headers");
}

std::string firstError(std::string_view output) {
  constexpr size_t kLongestLine = 200;
  const std::vector<std::string_view> lines = splitList(output, '\n');
  const auto error = std::find_if(lines.begin(), lines.end(), [](std::string_view line) {
    return line.find("error") != std::string_view::npos;
  });
  if (lines.empty()) return "no output";
  const std::string_view line = error != lines.end() ? *error : lines.front();
  return printable(line.substr(line.size() - std::min(line.size(), kLongestLine)));
}

}  // namespace

BridgeBuild::BridgeBuild(std::string libtorch, bool hasOldStringAbi)
    : libtorch_(std::move(libtorch)),
      // Older compilers know C++20 only by this name.
      flags_(format("-std=c++2a -O2 -DNDEBUG -w -fPIC -shared -fvisibility=hidden -pipe "
                    "-D_GLIBCXX_USE_CXX11_ABI={}",
                    hasOldStringAbi ? 0 : 1)),
      inputs_(stampOf(libtorch_) + ElfFile(libtorch_).buildId() + flags_) {
  const std::string folder = folderOf(folderOf(runtimeLibraryPath())) + "/share/autoprof/torch";
  for (const std::string& name : namesIn(folder)) {
    const std::string path = format("{}/{}", folder, name);
    inputs_.append(name).append(readSmallFile(path, kLongestFile));
    if (endsWith(name, ".cpp")) sources_.push_back(path);
  }
  if (sources_.empty()) {
    throw Unavailable(format("its source is not in {}; install autoprof again", quote(folder)));
  }
}

std::string BridgeBuild::findTools() {
  std::string tools;
  compiler_.clear();
  for (const std::string& word : findCompiler()) {
    compiler_ += shellWord(word) + ' ';
    tools += stampOf(word);
  }
  headers_ = findHeaders(libtorch_);
  tools += stampOf(headers_) + stampOf(headers_ + "/ATen/record_function.h");
  // A package that mends a compiler changes one of these.
  for (const char* folder : {"/usr/bin", "/usr/include", "/usr/include/c++"}) {
    tools += stampOf(folder);
  }
  for (const char* variable : {"PATH", "CPATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH"}) {
    tools.append(environmentValue(variable)) += '\n';
  }
  return tools;
}

std::optional<BridgeBuild::Failure> BridgeBuild::run(const std::string& output,
                                                     const std::string& log) const {
  // Neither autoprof nor another tool is to profile the compiler.
  std::string command =
      format("exec >{} 2>&1; unset LD_PRELOAD; ulimit -t 600; TMPDIR={} LC_ALL=C {}{} -I{}",
             shellWord(log), shellWord(folderOf(output)), compiler_, flags_, shellWord(headers_));
  // As one translation unit, since nearly all the time goes into PyTorch's headers.
  for (const std::string& source : sources_) command += " -include " + shellWord(source);
  command += format(" -x c++ /dev/null -x none {} {} -o", shellWord(libtorch_),
                    shellWord(folderOf(libtorch_) + "/libc10.so"));
  const std::optional<std::string> fault = runShellCommand(command, output);
  if (!fault) return std::nullopt;

  const std::string said = readSmallFile(log, kLongestFile);
  const auto says = [&](const char* words) { return said.find(words) != std::string::npos; };
  // The shell gives a status above 128 for a command that a signal ended.
  const std::optional<int64_t> status = parseInteger(fault->substr(fault->rfind(' ') + 1));
  const bool isPassing = !startsWith(*fault, "exited") || status.value_or(0) > 128 ||
                         says("Killed") || says("No space left") || says("quota exceeded") ||
                         says("out of memory") || says("Cannot allocate memory");
  return Failure{format("{}{} ({})", compiler_, *fault, firstError(said)), !isPassing};
}

}  // namespace autoprof::torch
