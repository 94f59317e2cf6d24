// Where no thread can be started, windows are saved all the same: by the end of a capture, by a
// flush or by exit, on the caller's thread.
// NO-SANITIZERS: they need threads and much address space
// RUN: %enter && %build %s -o program
// DEFINE: %{check} = %has-calls out work=3
//
// RUN: for limit in never later; do \
// RUN:   %profile AUTOPROF_STEPS=5:8 ./program $limit exit && %{check} \
// RUN:   && %profile AUTOPROF_STEPS=5:8 ./program $limit flush && %{check} \
// RUN:   && %profile ./program $limit capture && %has-calls out work=10 || exit 1; done
// RUN: %profile AUTOPROF_SCHEDULE=wait=1,active=1 ./program later exit && %has-calls out work=5
// RUN: %profile AUTOPROF_STEPS=5:8 AUTOPROF_LISTEN=unix ./program never exit && %{check}
// RUN: %profile AUTOPROF_TRIGGER=slow:1ms ./program never flush && ls out/*/*/*.pt.trace.json.gz
//
// Under these limits there is no room for a stack of the default size, or for a second one.
// RUN: (ulimit -s 4000000 -v 3000000 && %profile AUTOPROF_STEPS=5:8 ./program none exit) && %{check}
// RUN: (ulimit -s 1000000 -v 2600000 && %profile ./program none capture) && %has-calls out work=10
#include <autoprof/autoprof.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "Inputs/require.h"

// From here on, the process is at its limit of threads.
static void refuseThreads(void) {
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone, 2, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone3, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EAGAIN)};
  const struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
  REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
  REQUIRE(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter) == 0);
}

AUTOPROF_RANGE static void work(int step) {
  if (step == 4) usleep(2000);
}

int main(int argc, char** argv) {
  REQUIRE(argc == 3);
  const char* limit = argv[1];
  const char* ending = argv[2];
  if (strcmp(limit, "never") == 0) {
    // The filter outlasts exec, so it then holds from the runtime's start-up.
    refuseThreads();
    REQUIRE(execl(argv[0], argv[0], "none", ending, NULL) == 0);
  }
  autoprof_capture* capture = NULL;
  if (strcmp(ending, "capture") == 0) capture = autoprof_capture_begin("capture", NULL, 0);
  AUTOPROF_STEP for (int step = 0; step < 10; ++step) {
    work(step);
    if (step == 6 && strcmp(limit, "later") == 0) refuseThreads();
  }
  if (strcmp(ending, "exit") == 0) return 0;
  if (capture) REQUIRE(autoprof_capture_end(capture) == 2);
  if (!capture) autoprof_flush();
  // The files must be whole by now, without the help of exit.
  _exit(0);
}
