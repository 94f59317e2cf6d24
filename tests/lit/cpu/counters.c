// The CPU's counters become metrics of each step. Software events stand in for them here.
// REQUIRES: perf-events
// NO-SANITIZERS: their library must be loaded first
// RUN: %fresh && %build %s -o program && %build -shared -fPIC %S/Inputs/fake_counters.c -ldl -o fake.so
// RUN: env LD_PRELOAD=./fake.so AUTOPROF_STEPS=outer=0:2 AUTOPROF_DIR=out ./program
// RUN: %check counters out
#include <sys/mman.h>
#include <unistd.h>

#include "Inputs/work.h"

static void touch(size_t pages) {
  const size_t page = (size_t)getpagesize();
  char* memory = mmap(NULL, pages * page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise(memory, pages * page, MADV_NOHUGEPAGE);
  for (size_t i = 0; i < pages; ++i) memory[i * page] = 1;
  RUN_FOR(5000);
}

[[autoprof::step("inner")]] static void inner(void) {
  touch(1000);
}

[[autoprof::step("outer")]] static void outer(void) {
  touch(2000);
  inner();
}

int main(void) {
  for (int i = 0; i < 3; ++i) outer();
}
