#include "launch/watcher.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <vector>

#include "support/environment.h"
#include "support/files.h"
#include "support/format.h"
#include "support/log.h"
#include "support/text.h"
#include "support/watcher_address.h"

namespace autoprof {
namespace {

/// Such a process would get the watcher as a child, and might wait for it.
bool adoptsOrphans() {
  int isReaper = 0;
  prctl(PR_GET_CHILD_SUBREAPER, &isReaper);
  return isReaper != 0 || getpid() == 1;
}

/// Readable once the process has ended; -1 before Linux 5.3.
int openProcess([[maybe_unused]] pid_t process) {
#ifdef SYS_pidfd_open
  return static_cast<int>(syscall(SYS_pidfd_open, process, 0));
#else
  return -1;
#endif
}

bool hasEnded(pid_t process) {
  const std::string status = readSmallFile(format("/proc/{}/status", process));
  return status.empty() || status.find("\nState:\tZ") != std::string::npos;
}

/// Whoever reads from or writes to the program must not have to wait for the watcher.
void closeAllBut(int socket) {
  std::vector<int> descriptors;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", error)) {
    descriptors.push_back(std::stoi(entry.path().filename()));
  }
  for (const int descriptor : descriptors) {
    if (descriptor != socket && descriptor != STDERR_FILENO) close(descriptor);
  }
}

void watch(pid_t program, int socket, const std::string& warning) noexcept {
  constexpr int kPollMilliseconds = 50;
  closeAllBut(socket);
  std::array<pollfd, 2> events{{{socket, POLLIN, 0}, {openProcess(program), POLLIN, 0}}};
  auto& [notice, end] = events;
  while (!notice.revents && !end.revents && (end.fd >= 0 || !hasEnded(program))) {
    poll(events.data(), events.size(), end.fd >= 0 ? -1 : kPollMilliseconds);
  }
  if (poll(&notice, 1, 0) == 0) say(warning);
}

}  // namespace

void startWatcher(const std::string& warning) {
  // The watcher of an enclosing run would miss the notice.
  dismissWatcher();
  if (adoptsOrphans()) return;
  const pid_t program = getpid();
  const std::string name =
      format("{}-{}", program, std::chrono::steady_clock::now().time_since_epoch().count());
  const int listener = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  if (listener < 0) return;
  // It takes the number of stderr only if that is closed, and then nothing can be said.
  const pid_t middle =
      listener != STDERR_FILENO && WatcherAddress(name).bind(listener) ? fork() : -1;
  if (middle == 0) {
    // Out of reach of the job's signals, and no child of the program.
    setsid();
    if (fork() == 0) watch(program, listener, warning);
    _exit(0);
  }
  close(listener);
  if (middle < 0) return;
  waitpid(middle, nullptr, 0);
  setenv(kWatcherVariable, name.c_str(), /*replace=*/1);
}

void dismissWatcher() {
  const std::string_view name = environmentValue(kWatcherVariable);
  if (!name.empty()) WatcherAddress(name).notify();
}

}  // namespace autoprof
