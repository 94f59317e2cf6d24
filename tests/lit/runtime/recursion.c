// Recursion 100,000 deep is recorded whole, and every output of it can be made and read.
// NO-TSAN: ThreadSanitizer's own stack of calls is not that deep
// RUN: %build-c %s && %profile AUTOPROF_STEPS=0 AUTOPROF_OUTPUTS=trace,summary,folded %t
// RUN: %python %S/Inputs/deepest.py %t.out | FileCheck %s --match-full-lines
// RUN: cat %t.out/*/*/*.summary.txt | FileCheck %s --check-prefix=TABLE
// RUN: %autoprof report %t.out | FileCheck %s --check-prefix=TABLE
// RUN: tail -n 1 %t.out/*/*/*.folded | tr ';' '\n' | count 512
// CHECK: depth 100001, slices 100001, lost {}
// TABLE: descend 100{{,?}}000
#include <autoprof/autoprof.h>
#include <pthread.h>

AUTOPROF_RANGE static int descend(int levels) {
  return levels == 1 ? 1 : descend(levels - 1) + 1;
}

AUTOPROF_STEP static void* step(void* depth) {
  *(int*)depth = descend(100000);
  return NULL;
}

int main(void) {
  pthread_attr_t roomy;
  pthread_attr_init(&roomy);
  pthread_attr_setstacksize(&roomy, 64 << 20);
  pthread_t thread;
  int depth = 0;
  pthread_create(&thread, &roomy, step, &depth);
  pthread_join(thread, NULL);
  return depth != 100000;
}
