// When the address space is used up, the snapshot is on disk before the failing call returns, and
// the program gets its own error. No window is needed.
// NO-SANITIZERS: their malloc comes before the heap's library
// RUN: %build %s && %profile-heap AUTOPROF_NAME=n %t 2>%t.err | FileCheck %s --check-prefix=OUT
// RUN: FileCheck %s --check-prefix=ERR < %t.err
// RUN: cat %t.out/*/n-oom-0/*.memory.txt | FileCheck %s --check-prefix=TEXT
// RUN: %show-memory %t.out | grep -v -e '^  alloc' -e '^  free' | FileCheck %s
//
// The report points to the snapshot, with a trace of the last steps and without one.
// RUN: not %autoprof report %t.out 2>&1 | grep "its snapshot of memory is the text file .*memory.txt"
// RUN: %profile-heap AUTOPROF_TRIGGER=oom %t
// RUN: %autoprof report %t.out | grep 'Out of memory: host could not give .* to "hoard"'
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <new>

#include "Inputs/limit.h"

[[autoprof::range]] long hoard() {
  long blocks = 0;
  while (malloc(4000)) ++blocks;
  return errno == ENOMEM ? blocks : -1;
}

[[autoprof::range]] bool throws() {
  try {
    operator delete(operator new(size_t{1} << 40));
  } catch (const std::bad_alloc&) {
    return true;
  }
  return false;
}

[[autoprof::step("train")]] void step() {
  const long blocks = hoard();
  const bool threw = throws();
  std::printf("hoarded %s, threw %d\n", blocks > 1000 ? "many" : "few", threw);
  _exit(0);
}

int main() {
  std::setvbuf(stdout, nullptr, _IONBF, 0);
  allowOnly(10 << 20);
  step();
}

// OUT: hoarded many, threw 1
// ERR:      autoprof: out of memory: host could not give 3.91 KiB (4000 bytes) to "hoard" in train#0
// ERR-NEXT: autoprof: saved {{.*}}/n-oom-0/rank0.{{[0-9]+}}.memory.txt
// ERR-NEXT: autoprof: saved {{.*}}.memory.pickle
// ERR-NEXT: autoprof: out of memory: host could not give 1.00 TiB
// TEXT:      Out of memory: host could not give 3.91 KiB
// TEXT:      Live now on host
// TEXT-NEXT: hoard {{.*}} MiB
// CHECK: snapshot n-oom-0
// CHECK: live {{[0-9]+}}000 train#0 > hoard
// CHECK: oom 4000 train#0 > hoard
// CHECK: snapshot n-oom-1
// CHECK: oom 1099511627776 train#0 > throws
// CHECK-NOT: snapshot
