// A timeout that jumps out of its signal handler costs at most the event in progress. The window
// keeps all its steps and all that follows each jump, and the program's other threads go on.
// NO-TSAN: it puts signals off until the program next calls the C library
// RUN: %enter && %build %s -o program
// RUN: for work in marked named steps; do \
// RUN:   %profile AUTOPROF_STEPS=outer=2:102 ./program $work 2>err && not grep . err \
// RUN:   && %has-calls out afterJump=100 onOtherThread=1 'ProfilerStep*=100' || exit 1; done
//
// The jumps may also come outside any window, and beside the flight recorder.
// RUN: %profile AUTOPROF_STEPS=outer=100:102 ./program steps && %has-calls out afterJump=2
// RUN: %profile AUTOPROF_STEPS=outer=100:102 AUTOPROF_TRIGGER=crash ./program steps && %has-calls out afterJump=2
#include <autoprof/autoprof.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/time.h>

#include "Inputs/require.h"

static sigjmp_buf timeout;

static void jump(int number) {
  siglongjmp(timeout, number);
}

AUTOPROF_RANGE static void inner(void) {}

AUTOPROF_RANGE static void marked(void) {
  inner();
}

static void named(void) {
  autoprof_mark("a mark");
  autoprof_counter("a counter", 1);
}

AUTOPROF_STEP_NAMED("inner") static void steps(void) {
  inner();
}

AUTOPROF_RANGE static void afterJump(void) {}

AUTOPROF_STEP_NAMED("other") static void otherStep(void) {}

AUTOPROF_RANGE static void* onOtherThread(void* unused) {
  otherStep();
  return unused;
}

static void workUntilTimeout(void (*work)(void), int microseconds) {
  if (sigsetjmp(timeout, 1)) return;
  setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, microseconds}}, NULL);
  // The work is bounded, so that a late signal cannot fill the buffer.
  for (int i = 0; i < 5000; ++i) work();
  for (;;) pause();
}

int main(int argc, char** argv) {
  void (*work)(void) = strcmp(argv[argc - 1], "named") == 0 ? named : marked;
  if (strcmp(argv[argc - 1], "steps") == 0) work = steps;
  signal(SIGALRM, jump);
  AUTOPROF_STEP_NAMED("outer") for (int step = 0; step < 104; ++step) {
    workUntilTimeout(work, 20 + step);
    afterJump();
    if (step != 101) continue;
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, onOtherThread, NULL) == 0);
    pthread_join(thread, NULL);
  }
}
