#include "support/perf_event.h"

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>

#include "support/files.h"
#include "support/format.h"
#include "support/signals.h"
#include "support/text.h"

namespace autoprof {
namespace {

/// Before Linux 5.9 it is 1 for any number.
int64_t seccompFilterCount() {
  constexpr size_t kLongestStatus = 16384;
  constexpr std::string_view kCount = "Seccomp_filters:";
  const std::string status = readSmallFile("/proc/thread-self/status", kLongestStatus);
  int64_t count = 0;
  for (const std::string_view line : splitList(status, '\n')) {
    if (line == "Seccomp:\t2") count = 1;
    if (startsWith(line, kCount)) count = parseInteger(line.substr(kCount.size())).value_or(count);
  }
  return count;
}

bool childSurvivesAsking() {
  const BlockedSignals blocked;
  // The child runs no fork handler and sends no signal, so the host does not notice it.
  const auto child = static_cast<pid_t>(syscall(SYS_clone, 0, nullptr, nullptr, nullptr, 0));
  if (child == 0) {
    prctl(PR_SET_DUMPABLE, 0);
    syscall(SYS_perf_event_open, nullptr, 0, -1, -1, 0);
    syscall(SYS_exit_group, 0);
  }
  int status = 0;
  return child > 0 && waitpid(child, &status, __WALL) == child && WIFEXITED(status);
}

}  // namespace

perf_event_attr userCodeEvent(uint32_t type, uint64_t config) {
  perf_event_attr attributes{};
  attributes.size = sizeof attributes;
  attributes.type = type;
  attributes.config = config;
  attributes.disabled = attributes.exclude_hv = attributes.exclude_kernel = 1;
  return attributes;
}

Descriptor openPerfEvent(const perf_event_attr& attributes, uint32_t threadId, int cpu,
                         int leader) {
  if (!isPerfEventSafe()) {
    errno = EPERM;
    return {};
  }
  return Descriptor(static_cast<int>(
      syscall(SYS_perf_event_open, &attributes, threadId, cpu, leader, PERF_FLAG_FD_CLOEXEC)));
}

std::string explainPerfRefusal(int error) {
  if (error == EMFILE || error == ENFILE) return "there is no descriptor left; raise ulimit -n";
  if (error == ENOMEM) return "there is no locked memory left; raise ulimit -l";
  const std::string level(trim(readSmallFile("/proc/sys/kernel/perf_event_paranoid")));
  if (parseInteger(level).value_or(0) > 2) {
    return format("kernel.perf_event_paranoid is {}; set it to 2 or less with sysctl", level);
  }
  if (seccompFilterCount() > 0) {
    return "a seccomp filter forbids perf_event_open; in Docker, add --cap-add PERFMON";
  }
  return format("perf_event_open fails with error {}; it needs Linux 4.3 or later, and no sandbox",
                error);
}

bool isPerfEventSafe() {
  constexpr int64_t kUntried = -1;
  static std::atomic<int64_t> safeCount{kUntried};
  const int64_t count = seccompFilterCount();
  if (safeCount == kUntried) safeCount = count > 0 && childSurvivesAsking() ? count : 0;
  return count <= safeCount;
}

}  // namespace autoprof
