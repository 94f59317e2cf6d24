#include "support/log.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <functional>
#include <string>

#include "support/errno_guard.h"
#include "support/files.h"
#include "support/mutex.h"
#include "support/no_cancel.h"
#include "support/signals.h"

namespace autoprof {

namespace {

std::atomic<bool> hasStandardError{true};

/// A reader that has stalled must not keep a deferred signal, such as SIGTERM, from the host.
bool drainsBeforeSignalComes() {
  constexpr int kPollMilliseconds = 100;
  pollfd stream{STDERR_FILENO, POLLOUT, 0};
  while (poll(&stream, 1, kPollMilliseconds) == 0) {
    sigset_t pending{};
    if (sigpending(&pending) == 0 && !sigisemptyset(&pending)) return false;
  }
  return true;
}

}  // namespace

void checkStandardError() {
  hasStandardError = fcntl(STDERR_FILENO, F_GETFD) != -1;
}

void printText(std::string_view text) {
  if (!hasStandardError) return;
  const ErrnoGuard errnoGuard;
  const NoCancel noCancel;
  if (CriticalSection::isEntered() && !drainsBeforeSignalComes()) return;
  // A reader of stderr that went away must not kill the host.
  const BlockedSignals blocked(SIGPIPE);
  if (!writeAll(STDERR_FILENO, text) && errno == EPIPE) blocked.discardPending();
}

void say(std::string_view message) {
  const ErrnoGuard errnoGuard;
  printText("autoprof: " + std::string(message) + '\n');
}

void sayOnce(std::string_view message) {
  // Without a lock, so that a fork cannot leave one held. Once it is full, messages may repeat.
  static std::array<std::atomic<size_t>, 256> said;
  const size_t hash = std::hash<std::string_view>{}(message) | 1U;
  for (std::atomic<size_t>& slot : said) {
    size_t found = 0;
    if (slot.compare_exchange_strong(found, hash)) say(message);
    if (found == 0 || found == hash) return;
  }
  if (said[hash / 2 % said.size()].exchange(hash) != hash) say(message);
}

int terminalWidth() {
  const ErrnoGuard errnoGuard;
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

}  // namespace autoprof
