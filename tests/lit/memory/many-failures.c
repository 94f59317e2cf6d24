// Failures past the fifth get a line if they are of a new kind, and otherwise ever more rarely.
// NO-SANITIZERS: their malloc comes before the heap's library
// RUN: rm -rf %t.out && %clang -O1 -fno-builtin %plugin %s -o %t
// RUN: %profile-heap %t 2>&1 | grep -v saved | FileCheck %s --match-full-lines
// RUN: ls %t.out/* | count 5
// CHECK:      {{.*}} give 16.0 EiB (18446744073709551615 bytes, or -1 as a signed number) to "wrap" in step#0
// CHECK-COUNT-4: {{.*}} to "retry" in step#0
// CHECK-NEXT: {{.*}} 1.00 PiB (1125899906842624 bytes) to "retry" in step#0; this is failure 6, and only 5 get a snapshot
// CHECK-NEXT: {{.*}} failure 8, {{.*}}
// CHECK-NEXT: {{.*}} failure 16, {{.*}}
// CHECK-NEXT: {{.*}} failure 32, {{.*}}
// CHECK-NEXT: {{.*}} 2.00 PiB (2251799813685248 bytes) to "giveUp" in step#0; this is failure 52, {{.*}}
// CHECK-NEXT: autoprof: activities="cpu,mem,heap" records only failed allocations, as no steps were chosen; add {{.*}}
#include <autoprof/attributes.h>
#include <stdint.h>
#include <stdlib.h>

AUTOPROF_RANGE void wrap(void) {
  free(malloc(SIZE_MAX));
}

AUTOPROF_RANGE void retry(void) {
  for (int i = 0; i < 50; ++i) free(malloc((size_t)1 << 50));
}

AUTOPROF_RANGE void giveUp(void) {
  free(malloc((size_t)1 << 51));
}

AUTOPROF_STEP void step(void) {
  wrap();
  retry();
  giveUp();
}

int main(void) {
  step();
}
