// The command of on_trace_ready is no child of the host's: wait() does not see it, and it sends no
// SIGCHLD. Its failure is reported whatever the host does with that signal.
// RUN: %enter && %build %s -o program
// DEFINE: %{command} = 'touch running; until [ -e go ]; do sleep 0.01; done; exit 3;:'
// RUN: for host in handles ignores blocks adopts; do rm -f running go \
// RUN:   && %profile AUTOPROF_STEPS=1 AUTOPROF_ON_TRACE_READY=%{command} ./program $host 2>err \
// RUN:   && grep 'on_trace_ready=.* exited with status 3' err || { cat err; exit 1; }; done
// RUN: rm running go && %profile %autoprof run --steps 1 --on-trace-ready %{command} ./program handles
//
// A host that forks a child in each step gets exactly its own back.
// RUN: %profile AUTOPROF_SCHEDULE=wait=1,active=1 AUTOPROF_ON_TRACE_READY='echo >>ran' ./program forks
// RUN: count 10 < ran
#include <autoprof/autoprof.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "Inputs/require.h"

static volatile sig_atomic_t wasSignalled;

static void onChild(int number) {
  wasSignalled = number;
}

static int hasNoChild(void) {
  siginfo_t info;
  return waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD &&
         waitid(P_ALL, 0, &info, WEXITED | WNOHANG) < 0 && errno == ECHILD;
}

static void forkInEachStep(void) {
  AUTOPROF_STEP for (int step = 0; step < 20; ++step) {
    const pid_t child = fork();
    if (child == 0) {
      usleep(5000);
      _exit(0);
    }
    REQUIRE(wait(NULL) == child);
  }
}

int main(int argc, char** argv) {
  const char* host = argv[argc - 1];
  if (strcmp(host, "forks") == 0) {
    forkInEachStep();
    return 0;
  }
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  signal(SIGCHLD, strcmp(host, "ignores") == 0 ? SIG_IGN : onChild);
  if (strcmp(host, "blocks") == 0) sigprocmask(SIG_BLOCK, &signals, NULL);
  // Such a host, like process 1 of a container, becomes the parent of every orphan below it.
  if (strcmp(host, "adopts") == 0) REQUIRE(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);

  AUTOPROF_STEP for (int step = 0; step < 3; ++step) {}
  while (access("running", F_OK) != 0) usleep(1000);
  const int hadNoChild = hasNoChild();
  close(creat("go", 0600));
  autoprof_flush();
  REQUIRE(hadNoChild && hasNoChild());
  sigpending(&signals);
  REQUIRE(!wasSignalled && !sigismember(&signals, SIGCHLD));
}
