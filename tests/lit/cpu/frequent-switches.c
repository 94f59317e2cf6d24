// Threads that switch all the time are slowed by being watched, and a note says so.
// REQUIRES: perf-events, thorough
// NO-SANITIZERS: they make each turn too long
// RUN: %fresh && %build %s -o program
// RUN: env AUTOPROF_STEPS=0 ./program 2>&1 | grep "between switches, so watching them slowed"
//
// The flight recorder is on for the whole run, so it stops watching them.
// RUN: env AUTOPROF_TRIGGER=slow:1ms ./program long 2>&1 | grep "switch so often"
#include <unistd.h>

#include "Inputs/work.h"

static int turns;
static int there[2], back[2];

static void* echo(void* unused) {
  char byte = 0;
  for (int i = 0; i < turns; ++i) {
    if (read(there[0], &byte, 1) != 1 || write(back[1], &byte, 1) != 1) abort();
  }
  return unused;
}

[[autoprof::step]] static void step(void) {
  char byte = 0;
  for (int i = 0; i < turns; ++i) {
    if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1) abort();
  }
}

int main(int count, char** words) {
  (void)words;
  turns = count > 1 ? 300000 : 20000;
  keepToOneCore();
  if (pipe(there) != 0 || pipe(back) != 0) return 1;
  pthread_t thread;
  pthread_create(&thread, NULL, echo, NULL);
  step();
  pthread_join(thread, NULL);
}
