// A child that is forked while other threads take steps can exit, and can take steps first.
// NO-SANITIZERS: their allocators are not safe in the child of a fork among running threads
// RUN: %enter && %build %s -o program
// RUN: for setting in STEPS=5:8 STEPS=off LISTEN=unix TRIGGER=crash SCHEDULE=wait=200000,active=2; do \
// RUN:   %profile AUTOPROF_$setting ./program || exit 1; done
#include <autoprof/autoprof.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "Inputs/require.h"

enum { kChildren = 40 };

AUTOPROF_STEP_NAMED("request") static void serve(void) {}

static void* takeSteps(void* isLoose) {
  for (;;) isLoose ? autoprof_next_step("loose") : serve();
}

int main(void) {
  for (long i = 0; i < 4; ++i) {
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, takeSteps, (void*)(i / 3)) == 0);
  }
  while (autoprof_get_step_counter("request") < 10) sched_yield();
  for (int i = 0; i < kChildren; ++i) {
    // The pause lets the threads get going again, as the last fork may have stopped them all.
    usleep(500);
    if (fork() != 0) continue;
    for (int step = 0; step < i % 3; ++step) serve();
    exit(0);
  }
  for (int i = 0; i < kChildren; ++i) {
    int status = -1;
    REQUIRE(wait(&status) > 0 && status == 0);
  }
}
