// Tiny blocks outgrow the table of blocks before they use up the memory. Their owner's total is
// still exact, a large block keeps its step, and the tiny ones are gone once they are freed.
// NO-SANITIZERS: their malloc comes before the heap's library
// RUN: %build %s && %profile-heap AUTOPROF_NAME=n AUTOPROF_MEM_ENTRIES=10 %t > %t.txt
// RUN: cat %t.txt %t.out/*/n-oom-0/*.memory.txt | FileCheck %s --implicit-check-not=left_out
// RUN: %show-memory %t.out/*/n-oom-1 | FileCheck %s --check-prefix=AFTER --implicit-check-not='live {{.*}}hoard'
// CHECK:      hoarded [[BYTES:[0-9]+]]
// CHECK:      Live now on host
// CHECK-NEXT: hoard {{.*}} [[BYTES]]{{$}}
// CHECK:      memory_blocks_merged
// AFTER: live 50000 step#0 > large
#include "Inputs/limit.h"

struct Link {
  Link* next;
  char data[16];
};
Link* newest;

[[autoprof::range]] void* large() {
  return malloc(50000);
}

[[autoprof::range]] size_t hoard() {
  size_t bytes = 0;
  for (; auto* link = static_cast<Link*>(malloc(sizeof(Link))); bytes += sizeof(Link)) {
    link->next = newest;
    newest = link;
  }
  return bytes;
}

[[autoprof::step]] void step() {
  large();
  const size_t bytes = hoard();
  while (Link* link = newest) {
    newest = link->next;
    free(link);
  }
  free(malloc(size_t{1} << 40));
  std::printf("hoarded %zu\n", bytes);
}

int main() {
  // The log takes some MiB of this, more or less as its own thread is early or late.
  allowOnly(32 << 20);
  step();
}
