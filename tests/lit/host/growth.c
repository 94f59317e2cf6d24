// Memory, work and messages stay bounded when a program never repeats a name, or repeats a window.
// REQUIRES: ptrace, thorough
// NO-SANITIZERS: they keep freed memory
// RUN: %enter && %build %s -o program && %build-tracer
//
// The program itself fails if its memory grows in the last three quarters of the run.
// DEFINE: %{heap} = LD_PRELOAD=%heap-library AUTOPROF_ACTIVITIES=cpu,heap
// RUN: %profile %{heap} AUTOPROF_STEPS=5:8 ./program names 400000 && %has-calls out 'request 6=1'
// RUN: %profile %{heap} AUTOPROF_STEPS=399000 ./program names 400000 && %has-calls out 'request 399000=1'
// RUN: %profile AUTOPROF_ACTIVITIES=cpu,mem AUTOPROF_STEPS=5:8 ./program names 400000
// RUN: %profile AUTOPROF_TRIGGER=crash ./program names 400000
//
// RUN: for setting in STEPS=train=5:8 STEPS=5:8 LISTEN=unix TRIGGER=crash; do \
// RUN:   %profile AUTOPROF_QUIET=0 AUTOPROF_$setting ./program kinds 200000 2>err \
// RUN:   && test $(wc -l <err) -le 10 -a $(wc -c <err) -le 2000 || exit 1; done
//
// Four times the windows take about four times the system calls, and each gets a folder.
// RUN: for mode in recurring alternating; do \
// RUN:   %profile AUTOPROF_STEPS=0 ./tracer ./program $mode 40 >few \
// RUN:   && %profile AUTOPROF_STEPS=0 ./tracer ./program $mode 160 >many && cat few many \
// RUN:   && ls out/*/*/*.pt.trace.json.gz | count 160 \
// RUN:   && test $(cut -d' ' -f1 many) -le $((5 * $(cut -d' ' -f1 few))) || exit 1; done
#include <autoprof/autoprof.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "Inputs/require.h"

static long peakMebibytes(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss / 1024;
}

static void pass(const char* kind, const char* range) {
  const autoprof_token step = autoprof_step_begin(kind);
  autoprof_range_push(range);
  void* volatile block = malloc(32);
  free(block);
  autoprof_range_pop();
  autoprof_step_end(step);
}

// The first sample in a library reads its symbols. Without this, chance would decide in which window
// the C library's are read, and they can take more memory than the test lets the program grow.
static void getSampledInTheCLibrary(void) {
  const autoprof_token step = autoprof_step_begin("train");
  for (int i = 0; i < 5000000; ++i) rand();
  autoprof_step_end(step);
}

static void recur(bool isFirst) {
  autoprof_set_step_counter("train", 0);
  if (isFirst) {
    getSampledInTheCLibrary();
  } else {
    pass("train", "work");
  }
  autoprof_flush();
}

int main(int argc, char** argv) {
  REQUIRE(argc == 3);
  const char* mode = argv[1];
  const long count = atol(argv[2]);
  long earlyPeak = 0;
  for (long i = 0; i < count; ++i) {
    char name[32];
    snprintf(name, sizeof name, "request %ld", i);
    if (strcmp(mode, "names") == 0) pass("train", name);
    if (strcmp(mode, "kinds") == 0) pass(name, "work");
    // Two names take turns, so that remembering only the latest folder is not enough.
    if (strcmp(mode, "alternating") == 0) autoprof_set_option("name", i % 2 ? "odd" : "even");
    if (strcmp(mode, "alternating") == 0 || strcmp(mode, "recurring") == 0) recur(i == 0);
    if (i == count / 4) earlyPeak = peakMebibytes();
  }
  autoprof_flush();
  const long growth = peakMebibytes() - earlyPeak;
  if (growth > 12) printf("the peak grew by %ld MiB from %ld MiB\n", growth, earlyPeak);
  return growth > 12;
}
