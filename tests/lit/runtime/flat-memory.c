// Memory does not grow over a million steps: not while windows recur, and not in one window that is
// past its cap.
// NO-SANITIZERS: they keep memory of their own for what was freed
// REQUIRES: thorough
// RUN: %build-c %s
// Samples are off, as the first that falls in a library reads its symbols, whenever that may be.
// RUN: %profile AUTOPROF_ACTIVITIES=cpu,sched AUTOPROF_QUIET=1 AUTOPROF_SCHEDULE=wait=9900,active=100 %t
// RUN: ls %t.out/*/*/*.gz | count 100
// RUN: rm -r %t.out && %profile AUTOPROF_ACTIVITIES=cpu,sched AUTOPROF_STEPS=0: AUTOPROF_BUFFER_MB=2 %t 2>&1 | FileCheck %s
// CHECK: buffer_full
#include <autoprof/autoprof.h>
#include <stdio.h>

static long residentKib(void) {
  autoprof_flush();
  FILE* status = fopen("/proc/self/status", "r");
  char line[256];
  long kib = 0;
  while (fgets(line, sizeof line, status)) sscanf(line, "RssAnon: %ld", &kib);
  fclose(status);
  return kib;
}

AUTOPROF_RANGE static void work(void) {}

AUTOPROF_STEP static void step(void) {
  work();
}

int main(void) {
  long early = 0;
  for (int i = 1; i <= 1000000; ++i) {
    step();
    // So that the windows that wait for a busy machine's writer do not count.
    if (i % 10000 == 0) autoprof_flush();
    if (i == 200000) early = residentKib();
  }
  const long late = residentKib();
  printf("%ld KiB, then %ld KiB\n", early, late);
  // The smallest leak at each step would be 12 MiB.
  return early == 0 || late > early + 4096;
}
