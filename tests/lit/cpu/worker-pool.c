// `diff` sees more work in a pool whose threads always wait for a core, and the step for them.
// REQUIRES: perf-events
// RUN: %fresh && %build %s -o program
// RUN: export AUTOPROF_STEPS=1:6 AUTOPROF_QUIET=1
// RUN: env AUTOPROF_DIR=a ./program 8000 && env AUTOPROF_DIR=b ./program 16000
// RUN: not %autoprof diff a b --fail-over 20%
// RUN: env AUTOPROF_DIR=busy ./program 8000 busy && %autoprof diff a busy --fail-over 20%
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "Inputs/work.h"

static double micros;

static void* work(void* unused) {
  RUN_FOR(micros);
  return unused;
}

[[autoprof::step]] static void step(void) {
  pthread_t workers[4];
  for (int i = 0; i < 4; ++i) pthread_create(&workers[i], NULL, work, NULL);
  for (int i = 0; i < 4; ++i) pthread_join(workers[i], NULL);
}

int main(int count, char** words) {
  micros = strtod(words[1], NULL);
  keepToOneCore();
  for (int i = 0; count > 2 && i < 4; ++i) {
    if (fork() != 0) continue;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    RUN_FOR(2e6);
    _exit(0);
  }
  for (int i = 0; i < 6; ++i) step();
}
