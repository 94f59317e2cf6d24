#include "support/process.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <system_error>

#include "support/files.h"
#include "support/text.h"

namespace autoprof {
namespace {

/// How a command starts: as from a shell, whatever the calling thread has blocked.
class SpawnSettings {
 public:
  SpawnSettings() {
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  }
  SpawnSettings(const SpawnSettings&) = delete;
  SpawnSettings& operator=(const SpawnSettings&) = delete;
  ~SpawnSettings() {
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
  }

  posix_spawn_file_actions_t files{};
  posix_spawnattr_t attributes{};
};

}  // namespace

std::string_view environmentValue(const char* name) {
  const char* value = secure_getenv(name);
  return value ? trim(value) : std::string_view();
}

void setEnvironmentValue(const char* name, const std::string& value) {
  if (!std::getenv(name)) {
    size_t count = 0;
    while (environ && environ[count]) ++count;
    // No list is ever freed. Each points to the one before, so that a leak checker finds them all.
    static char** volatile newest = nullptr;
    char** longer = new char*[count + 3]();
    longer[count + 2] = reinterpret_cast<char*>(newest);
    newest = longer;
    std::copy_n(environ, count, longer);
    longer[count] = strdup((std::string(name) + "=" + value).c_str());
    __atomic_store_n(&environ, longer, __ATOMIC_RELEASE);
  } else {
    setenv(name, value.c_str(), /*replace=*/1);
  }
}

std::vector<std::string> environmentNames(std::string_view prefix) {
  std::vector<std::string> names;
  for (char** entry = environ; entry && *entry; ++entry) {
    const std::string_view text = *entry;
    if (startsWith(text, prefix)) names.emplace_back(text.substr(0, text.find('=')));
  }
  return names;
}

std::string programName() {
  return program_invocation_short_name;
}

std::string hostName() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

uint32_t currentThreadId() {
  return static_cast<uint32_t>(syscall(SYS_gettid));
}

std::string threadName(uint32_t threadId) {
  return std::string(trim(readSmallFile("/proc/self/task/" + std::to_string(threadId) + "/comm")));
}

bool isLastThread() {
  const std::string status = readSmallFile("/proc/self/status");
  // The main thread stays, as a zombie.
  return status.find("\nState:\tZ") != std::string::npos &&
         status.find("\nThreads:\t2\n") != std::string::npos;
}

std::string modulePath(const void* address) {
  Dl_info info{};
  return dladdr(address, &info) && info.dli_fname ? canonicalPath(info.dli_fname) : "";
}

std::optional<std::string> runCommand(const std::string& command, const std::string& argument) {
  std::vector<char*> variables;
  for (char** entry = environ; entry && *entry; ++entry) {
    if (!startsWith(*entry, "AUTOPROF_")) variables.push_back(*entry);
  }
  variables.push_back(nullptr);

  // The argument travels as $1, so the shell never reads it as code.
  std::array<std::string, 5> words{"sh", "-c", command + " \"$1\"", "autoprof", argument};
  std::array<char*, words.size() + 1> arguments{};
  for (size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();

  const SpawnSettings settings;
  pid_t child = 0;
  if (const int error = posix_spawn(&child, "/bin/sh", &settings.files, &settings.attributes,
                                    arguments.data(), variables.data())) {
    return "could not start: " + std::generic_category().message(error);
  }
  int status = 0;
  // A host that reaps all its children takes the status first, which then counts as success.
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (WIFSIGNALED(status)) return "was ended by signal " + std::to_string(WTERMSIG(status));
  if (WEXITSTATUS(status) != 0) return "exited with status " + std::to_string(WEXITSTATUS(status));
  return std::nullopt;
}

}  // namespace autoprof
