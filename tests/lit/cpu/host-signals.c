// Sampling interrupts no system call, and leaves the host's own profiler and handlers alone.
// RUN: %fresh && %build-refuse && %build %s -o program
// RUN: export AUTOPROF_STEPS=0 AUTOPROF_QUIET=1
// RUN: ./program && ./refuse errno ./program
// RUN: env AUTOPROF_ACTIVITIES=auto,sample ./refuse errno ./program
// RUN: env AUTOPROF_ACTIVITIES=auto,sample ./refuse errno ./program urgent 2>&1 | FileCheck %s
// CHECK: there are no samples, as the program uses SIGURG itself
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/time.h>

#include "Inputs/work.h"

static volatile sig_atomic_t ticks, urgentSignals;

static void count(int signal) {
  ++*(signal == SIGPROF ? &ticks : &urgentSignals);
}

[[autoprof::step]] static int step(void) {
  for (int i = 0; i < 100; ++i) {
    RUN_FOR(1000);
    if (poll(NULL, 0, 1) < 0 && errno == EINTR) return 1;
  }
  const struct itimerval often = {{0, 5000}, {0, 5000}};
  setitimer(ITIMER_PROF, &often, NULL);
  // That timer advances at the kernel's ticks, which a thread on a crowded core may mostly miss.
  for (int i = 0; i < 100 && ticks < 10; ++i) RUN_FOR(100000);
  return ticks < 10 || urgentSignals > 0 ? 2 : 0;
}

int main(int wordCount, char** words) {
  (void)words;
  signal(SIGPROF, count);
  if (wordCount > 1) signal(SIGURG, count);
  const int status = step();
  signal(SIGPROF, SIG_IGN);
  return status;
}
