// A child that is cloned with no exit signal is hidden from `wait`, but exec undoes that. So a
// hidden child, which never calls exec, starts the shell and waits for it.
#include "system/shell_command.h"

#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <system_error>
#include <vector>

#include "support/signals.h"
#include "support/text.h"

// Sanitizers replace `clone`, and take each call for a fork. This is glibc's other name for it.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" int __clone(int (*function)(void*), void* stack, int flags, void* argument, ...);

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

/// What the hidden child needs and finds out. It shares the host's memory.
struct Job {
  SpawnSettings settings;
  char* const* arguments;
  char* const* variables;
  int startError = 0;
  int status = 0;
};

void closeAllDescriptors() {
#ifdef SYS_close_range
  if (syscall(SYS_close_range, 0, ~0U, 0) == 0) return;
#endif
  for (long number = sysconf(_SC_OPEN_MAX); number-- > 0;) syscall(SYS_close, number);
}

/// Runs in the hidden child. It calls the kernel directly where a sanitizer would take the call for
/// one of the host's.
int spawnAndWait(void* argument) {
  Job& job = *static_cast<Job*>(argument);
  constexpr uint64_t kAllSignals = UINT64_MAX;
  syscall(SYS_rt_sigprocmask, SIG_BLOCK, &kAllSignals, nullptr, sizeof kAllSignals);
  // Otherwise the memory of a host that is killed would last as long as the command.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // If the host ignores SIGCHLD, the kernel would drop the shell's status.
  constexpr std::array<long, 4> kDefaultAction{};
  syscall(SYS_rt_sigaction, SIGCHLD, kDefaultAction.data(), nullptr, _NSIG / 8);

  pid_t shell = 0;
  job.startError = posix_spawn(&shell, "/bin/sh", &job.settings.files, &job.settings.attributes,
                               job.arguments, job.variables);
  // Whoever reads from the host's pipes must not have to wait for these copies.
  closeAllDescriptors();
  if (job.startError == 0) syscall(SYS_wait4, shell, &job.status, 0, nullptr);
  return 0;
}

void runInHiddenChild(Job& job) {
  std::vector<char> stack(size_t{256} << 10U);
  const BlockedSignals blocked;
  // CLONE_VFORK would keep this thread from stopping with the job, and from following a setuid.
  // The child shares its thread-local variables, so until that ends it only makes system calls.
  const pid_t child = __clone(spawnAndWait, stack.data() + stack.size(), CLONE_VM, &job);
  if (child < 0) {
    job.startError = errno;
    return;
  }
  while (syscall(SYS_wait4, child, nullptr, __WCLONE, nullptr) < 0 && errno != ECHILD) continue;
}

std::atomic<pid_t> processWithCommand{0};

}  // namespace

bool isRunningShellCommand() {
  return processWithCommand == getpid();
}

std::optional<std::string> runShellCommand(const std::string& command,
                                           const std::string& argument) {
  std::vector<char*> variables;
  for (char** entry = environ; entry && *entry; ++entry) {
    if (!startsWith(*entry, "AUTOPROF_")) variables.push_back(*entry);
  }
  variables.push_back(nullptr);

  // The argument travels as $1, so the shell never reads it as code.
  std::array<std::string, 5> words{"sh", "-c", command + " \"$1\"", "autoprof", argument};
  std::array<char*, words.size() + 1> arguments{};
  for (size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();

  Job job{{}, arguments.data(), variables.data()};
  processWithCommand = getpid();
  runInHiddenChild(job);
  processWithCommand = 0;
  if (job.startError != 0) {
    return "could not start: " + std::generic_category().message(job.startError);
  }
  const int status = job.status;
  if (WIFSIGNALED(status)) return "was ended by signal " + std::to_string(WTERMSIG(status));
  if (WEXITSTATUS(status) != 0) return "exited with status " + std::to_string(WEXITSTATUS(status));
  return std::nullopt;
}

}  // namespace autoprof
