#include "launch/subprocess.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <system_error>

#include "support/descriptor.h"
#include "support/environment.h"
#include "support/format.h"
#include "support/log.h"
#include "support/text.h"

namespace autoprof {
namespace fs = std::filesystem;
namespace {

constexpr int kCannotExecute = 126;
constexpr int kNotFound = 127;
constexpr unsigned kSecondsForChild = 60;

bool isExecutable(const fs::path& file) {
  std::error_code error;
  return fs::is_regular_file(file, error) && access(file.c_str(), X_OK) == 0;
}

std::string whyNotFound(const std::string& name) {
  if (findProgram(name))
    return "its interpreter is missing; check its first line, and its line ends";
  if (name.find('=') < name.find('/')) return R"(to set a variable, put "env" before it)";
  std::error_code error;
  if (endsWith(name, ".py") && fs::is_regular_file(name, error))
    return "it is a script; write " + quote("python " + name);
  if (name.find('/') != std::string::npos) return "there is no such file";
  if (isExecutable(name)) return "it is not on PATH; write " + quote("./" + name);
  return "it is not on PATH";
}

/// Takes a child's output. Unlike a pipe, it never holds the child up.
class MemoryFile {
 public:
  MemoryFile() : descriptor_(memfd_create("autoprof", MFD_CLOEXEC)) {
    if (!descriptor_) throw std::system_error(errno, std::generic_category(), "memfd_create");
  }

  void standFor(int descriptor) const { dup2(descriptor_.get(), descriptor); }

  std::string head() const {
    std::array<char, 16384> buffer{};
    const ssize_t size = pread(descriptor_.get(), buffer.data(), buffer.size(), 0);
    return {buffer.data(), size > 0 ? static_cast<size_t>(size) : 0};
  }

 private:
  Descriptor descriptor_;
};

std::string describeEnding(int status) {
  if (!WIFSIGNALED(status)) return format("exited with status {}", WEXITSTATUS(status));
  if (WTERMSIG(status) == SIGALRM) return format("did not end in {} seconds", kSecondsForChild);
  return format("was ended by signal {} ({})", WTERMSIG(status), strsignal(WTERMSIG(status)));
}

}  // namespace

std::optional<fs::path> findProgram(const std::string& name) {
  if (name.find('/') != std::string::npos) {
    return isExecutable(name) ? std::optional<fs::path>(name) : std::nullopt;
  }
  for (const fs::path folder : splitList(environmentValue("PATH"), ':')) {
    if (isExecutable(folder / name)) return folder / name;
  }
  return std::nullopt;
}

std::optional<fs::path> findCudaProgram(const std::string& name) {
  if (auto program = findProgram(name)) return program;
  for (const fs::path toolkit : {environmentValue("CUDA_HOME"), environmentValue("CUDA_PATH"),
                                 std::string_view("/usr/local/cuda")}) {
    if (!toolkit.empty() && isExecutable(toolkit / "bin" / name)) return toolkit / "bin" / name;
  }
  return std::nullopt;
}

int execute(const Words& command) {
  std::vector<char*> words;
  for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);
  execvp(words[0], words.data());
  const int error = errno;
  say(format("cannot run {}: {}", quote(command[0]),
             error == ENOENT ? whyNotFound(command[0]) : std::generic_category().message(error)));
  return error == ENOENT ? kNotFound : kCannotExecute;
}

Outcome runInChild(const std::function<int()>& body) {
  const MemoryFile out;
  const MemoryFile errors;
  // If that signal came to us ignored, no status could be had.
  std::signal(SIGCHLD, SIG_DFL);
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  if (child == 0) {
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    out.standFor(STDOUT_FILENO);
    errors.standFor(STDERR_FILENO);
    alarm(kSecondsForChild);
    int status = 1;
    try {
      status = body();
    } catch (const std::exception& fault) {
      say(fault.what());
    }
    std::fflush(nullptr);
    _exit(status);
  }
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return {status == 0, describeEnding(status), out.head(), errors.head()};
}

Outcome runProgram(const Words& command) {
  return runInChild([&] { return execute(command); });
}

std::string shellLine(const Words& words) {
  constexpr std::string_view kSpecial = " \t\"'\\$`&|;<>()*?[]{}#~!";
  std::string line;
  for (const std::string& word : words) {
    if (!line.empty()) line += ' ';
    for (const char c : word) {
      if (kSpecial.find(c) != std::string_view::npos) line += '\\';
      line += c == '\n' ? "'\n'" : std::string(1, c);
    }
  }
  return line;
}

}  // namespace autoprof
