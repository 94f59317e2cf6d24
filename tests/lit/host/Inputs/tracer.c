// usage: tracer PROGRAM [ARGUMENT...]
// Prints how many system calls the program's threads made, and ends with its status. The status is
// 70 if a thread made one where it had said that it expects none.
#include "tracer.h"

#include <signal.h>
#include <stdbool.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "require.h"

// This is the kernel's highest limit on thread ids.
static bool expectsNone[1 << 22];
static long calls, unexpected;

static void inspect(pid_t thread) {
  struct __ptrace_syscall_info info;
  if (ptrace(PTRACE_GET_SYSCALL_INFO, thread, sizeof info, &info) <= 0) return;
  // Where the clock needs the kernel, that is the machine's doing.
  if (info.op != PTRACE_SYSCALL_INFO_ENTRY || info.entry.nr == SYS_clock_gettime) return;
  const int descriptor = info.entry.nr == SYS_close ? (int)info.entry.args[0] : 0;
  if (descriptor == kExpectNoSystemCall || descriptor == kAllowSystemCalls) {
    expectsNone[thread] = descriptor == kExpectNoSystemCall;
    return;
  }
  ++calls;
  if (expectsNone[thread] && ++unexpected <= 10)
    dprintf(2, "tracer: system call %d was not expected\n", (int)info.entry.nr);
}

int main(int argc, char** argv) {
  REQUIRE(argc > 1);
  const pid_t program = fork();
  if (program == 0) {
    REQUIRE(ptrace(PTRACE_TRACEME, 0, 0L, 0L) == 0);
    REQUIRE(execvp(argv[1], argv + 1) == 0);
  }
  int status = 0;
  REQUIRE(waitpid(program, &status, 0) == program && WIFSTOPPED(status));
  const long options =
      PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL;
  REQUIRE(ptrace(PTRACE_SETOPTIONS, program, 0L, options) == 0);

  for (pid_t thread = program; thread != program || WIFSTOPPED(status);) {
    if (WIFSTOPPED(status)) {
      const int number = WSTOPSIG(status);
      if (number == (SIGTRAP | 0x80)) inspect(thread);
      const bool isOfTracing = (number & 0x7f) == SIGTRAP || number == SIGSTOP;
      ptrace(PTRACE_SYSCALL, thread, 0L, isOfTracing ? 0L : (long)number);
    }
    thread = waitpid(-1, &status, __WALL);
    REQUIRE(thread > 0);
  }
  printf("%ld system calls\n", calls);
  if (unexpected > 0) return 70;
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
