#include "contract.h"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <vector>

#include "faults.h"

namespace cudasim {
namespace {

struct ExitChecks {
  std::mutex mutex;
  std::vector<void (*)()> checks;
};

void runExitChecks(int /*status*/, void* /*argument*/) {
  if (process().forkedChild) return;
  for (auto check : immortal<ExitChecks>().checks) check();
}

// A handler that is registered this late runs after the other libraries' destructors.
[[gnu::destructor]] void scheduleExitChecks() {
  on_exit(runExitChecks, nullptr);
}

// The main thread's destructors run before any exit handler.
struct EarlyShutdown {
  ~EarlyShutdown() {
    if (fault(Fault::EarlyShutdown)) process().shutDown = true;
  }
};

[[gnu::constructor]] void watchProcess() {
  thread_local const EarlyShutdown watcher;
  pthread_atfork(nullptr, nullptr, [] { process().forkedChild = process().driverUsable.load(); });
}

}  // namespace

void breach(const std::string& what) {
  dprintf(STDERR_FILENO, "cudasim: contract broken: %s\n", what.c_str());
  std::_Exit(70);
}

void misuse(const std::string& what) {
  dprintf(STDERR_FILENO, "cudasim: %s\n", what.c_str());
  std::_Exit(64);
}

void journal(std::string_view line) {
  static const int file = [] {
    const char* path = std::getenv("CUDASIM_LOG");
    if (!path) return -1;
    const int opened = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0644);
    if (opened < 0) misuse(std::string("cannot write CUDASIM_LOG, ") + path);
    return opened;
  }();
  if (file >= 0) dprintf(file, "%.*s\n", static_cast<int>(line.size()), line.data());
}

void checkAtExit(void (*check)()) {
  auto& exit = immortal<ExitChecks>();
  const std::lock_guard lock(exit.mutex);
  exit.checks.push_back(check);
}

Process& process() {
  static Process state;
  return state;
}

}  // namespace cudasim
