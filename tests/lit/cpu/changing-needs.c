// The sampler follows what the process allows and what its windows need, as those change.
// RUN: %fresh && %build-refuse && %build %s %link-runtime -o program
// RUN: env AUTOPROF_STEPS=1 ./program sandbox 2>&1 | grep "only steps have running"
// RUN: env AUTOPROF_TRIGGER=slow:1h ./refuse errno ./program
#include <autoprof/autoprof.h>
#include <signal.h>

#include "Inputs/filter.h"
#include "Inputs/work.h"

static int hasTimerHandler(void) {
  struct sigaction action;
  sigaction(SIGURG, NULL, &action);
  return action.sa_handler != SIG_DFL;
}

[[autoprof::step]] static void step(void) {
  RUN_FOR(2000);
}

int main(int count, char** words) {
  (void)words;
  if (count > 1) filterPerfEvents(SECCOMP_RET_KILL_PROCESS);
  for (int i = 0; i < 3; ++i) step();
  if (count > 1) return 0;

  // The flight recorder goes on, and never asked for signals.
  const autoprof_option named = {"activities", "auto,sample"};
  autoprof_capture* capture = autoprof_capture_begin("named", &named, 1);
  const int during = hasTimerHandler();
  autoprof_capture_end(capture);
  autoprof_capture_free(capture);
  return !during || hasTimerHandler();
}
