// A slow step is explained by its kind of cause, and a neighbour's load is not taken for a fault.
// REQUIRES: perf-events, thorough
// RUN: %fresh && %build-refuse && %build %s -o program
//
// Each letter is a step: normal, beside rivals, blocked, with more work, or with page faults.
// Other tests may be rivals too, and add to the three steps that wait.
// RUN: env AUTOPROF_TRIGGER=slow:150ms AUTOPROF_MAX_TRIGGERS=3 AUTOPROF_DIR=slow \
// RUN:   ./program nnrnnrnnrnnbnnwnnfn 2>&1 | grep -E " ([3-9]|1[0-9]) steps were slow only because they waited"
// RUN: cat slow/*/*-0/*.txt | FileCheck %s --check-prefix=READY
// RUN: cat slow/*/*-9/*.txt | FileCheck %s --check-prefix=BLOCKED
// RUN: cat slow/*/*-12/*.txt | FileCheck %s --check-prefix=WORK
// RUN: cat slow/*/*-15/*.txt | FileCheck %s --check-prefix=FAULTS
// READY:     The step waited for a core for {{.*}} more than usual.
// READY-NOT: Excess in
// READY:     Step Time
// BLOCKED:   The step was blocked for {{.*}} of that in "load"
// WORK:      The step ran for {{.*}} of that in "sortAgain"
// FAULTS:    The step ran for {{.*}} more page faults.
//
// RUN: env AUTOPROF_TRIGGER=slow:150ms AUTOPROF_DIR=plain ./refuse errno ./program nnrn
// RUN: cat plain/*/*-0/*.txt | FileCheck %s --check-prefix=READY
//
// RUN: env AUTOPROF_STEPS=all AUTOPROF_DIR=outlier ./program nnnrnnn
// RUN: %autoprof report outlier | FileCheck %s --check-prefix=OUTLIER
// OUTLIER: step#3 took {{.*}} the median of {{[0-9.]+}} ms. The step waited for a core
//
// RUN: for wrapper in env "./refuse errno"; do rm -rf quiet busy more; export AUTOPROF_STEPS=0:5; \
// RUN:   AUTOPROF_DIR=quiet $wrapper ./program nnnnn && AUTOPROF_DIR=busy $wrapper ./program rrrrr && \
// RUN:   AUTOPROF_DIR=more $wrapper ./program mmmmm && \
// RUN:   %autoprof diff quiet busy --fail-over 20% | FileCheck %s --check-prefix=LOAD && \
// RUN:   not %autoprof diff busy more --fail-over 20% || exit 1; \
// RUN: done
// LOAD: Running on its thread:
// LOAD: Verdicts leave out that wait
#include <sys/mman.h>
#include <unistd.h>

#include "Inputs/work.h"

enum { kRivals = 12 };

[[autoprof::range]] static void matmul(double micros) {
  RUN_FOR(micros);
}

[[autoprof::range]] static void load(void) {
  usleep(300000);
}

__attribute__((noinline)) static void sortAgain(void) {
  RUN_FOR(200000);
}

static void touchPages(void) {
  enum { kBytes = 1 << 20 };
  for (const double end = runningTime() + 200000; runningTime() < end;) {
    char* memory = mmap(NULL, kBytes, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t i = 0; i < kBytes; i += 4096) memory[i] = 1;
    munmap(memory, kBytes);
  }
}

[[autoprof::step]] static void step(char way) {
  matmul(way == 'm' ? 30000 : 20000);
  if (way == 'b') load();
  if (way == 'w') sortAgain();
  if (way == 'f') touchPages();
}

int main(int count, char** words) {
  keepToOneCore();
  for (const char* way = words[count - 1]; *way; ++way) {
    pthread_t rivals[kRivals];
    const int rivalCount = *way == 'r' ? kRivals : 0;
    rivalMayRun = 1;
    for (int i = 0; i < rivalCount; ++i) pthread_create(&rivals[i], NULL, rival, NULL);
    step(*way);
    rivalMayRun = 0;
    for (int i = 0; i < rivalCount; ++i) pthread_join(rivals[i], NULL);
  }
}
