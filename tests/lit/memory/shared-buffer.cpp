// Memory history shares the buffer with everything else.
// NO-SANITIZERS: their malloc comes before the heap's library
// RUN: %build %s
//
// A forked child keeps the history that it inherits.
// RUN: %profile-heap %t fork 2>&1 | FileCheck %s --check-prefix=CHILD
// RUN: %show-memory %t.out | FileCheck %s --check-prefix=HISTORY
// CHILD-NOT: buffer_mb
// CHILD:     out of memory
// CHILD-NOT: buffer_mb
// HISTORY-NOT: overwritten
// HISTORY:     alloc 4321
//
// Old history takes half of the buffer. The flight recorder rolls in the rest, and drops no range.
// RUN: %profile-heap AUTOPROF_TRIGGER=slow:1s AUTOPROF_BUFFER_MB=8 AUTOPROF_MEM_ENTRIES=70000 %t 2>&1 \
// RUN:   | FileCheck %s --check-prefix=ROLLING --implicit-check-not=buffer_full
// ROLLING: autoprof: the buffer held only the end of the kept steps; raise buffer_mb
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>

void* volatile block;

void churn(int count) {
  for (int i = 0; i < count; ++i) std::free(block = std::malloc(16));
}

[[autoprof::range]] void leaf() {
  asm volatile("");
}

[[autoprof::step]] void step(int number) {
  if (number == 0) churn(50'000);
  for (int i = 0; i < 150'000; ++i) leaf();
  if (number == 5) usleep(1'200'000);
}

int main(int count, char**) {
  if (count == 1) {
    for (int number = 0; number < 7; ++number) step(number);
    return 0;
  }
  std::free(block = std::malloc(4321));
  churn(20'000);
  if (fork() == 0) block = std::malloc(size_t{1} << 60);
  wait(nullptr);
}
