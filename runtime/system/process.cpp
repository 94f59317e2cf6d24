#include "system/process.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>

#include "support/files.h"
#include "support/text.h"

namespace autoprof {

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

bool isForkedWithoutExec() {
  // The kernel's flags are the seventh field after the program's name, which may hold any byte.
  constexpr size_t kFlagsField = 6;
  constexpr int64_t kForkNoExec = 0x40;
  const std::string status = readSmallFile("/proc/self/stat");
  const auto fields = splitList(std::string_view(status).substr(status.rfind(')') + 1), ' ');
  return fields.size() > kFlagsField &&
         (parseInteger(fields[kFlagsField]).value_or(0) & kForkNoExec) != 0;
}

}  // namespace autoprof
