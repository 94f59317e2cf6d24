// Runs beside a rival for its core, and sleeps. Prints the kernel's counts of each range.
#include <sys/mman.h>
#include <unistd.h>

#include "work.h"

enum { kPages = 2000 };

[[autoprof::range]] static void compute(void) {
  RUN_FOR(100000);
}

// Each wake-up finds the rival on the core.
[[autoprof::range]] static void doze(void) {
  for (int i = 0; i < 40; ++i) {
    usleep(2500);
    RUN_FOR(1500);
  }
}

[[autoprof::range]] static void touch(void) {
  const size_t page = (size_t)getpagesize();
  char* memory = mmap(NULL, kPages * page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise(memory, kPages * page, MADV_NOHUGEPAGE);
  for (size_t i = 0; i < kPages; ++i) memory[i * page] = 1;
}

static void measure(const char* name, void (*range)(void)) {
  const double start[] = {microseconds(CLOCK_MONOTONIC), runningTime(), readyTime()};
  range();
  const double running = runningTime() - start[1];
  const double ready = readyTime() - start[2];
  printf("%s %f %f %f\n", name, running, ready,
         microseconds(CLOCK_MONOTONIC) - start[0] - running - ready);
}

[[autoprof::step]] static void step(void) {
  measure("compute", compute);
  measure("doze", doze);
  measure("touch", touch);
}

int main(void) {
  keepToOneCore();
  // Such a thread does not take the core as it wakes.
  const struct sched_param none = {0};
  sched_setscheduler(0, SCHED_BATCH, &none);
  rivalMayRun = 1;
  pthread_t thread;
  pthread_create(&thread, NULL, rival, NULL);
  step();
  rivalMayRun = 0;
  pthread_join(thread, NULL);
}
