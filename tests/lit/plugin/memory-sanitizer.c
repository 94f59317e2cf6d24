// The runtime is not built with MemorySanitizer, which must not take its data for uninitialised.
// REQUIRES: compiler-rt, x86-64
// RUN: rm -rf %t.out && %clang %plugin -O1 -fsanitize=memory %s -o %t && %record %t
// RUN: %show-trace %t.out | FileCheck %s
// CHECK: ProfilerStep#0
#include <autoprof/attributes.h>

AUTOPROF_STEP static void step(void) {}

int main(void) {
  step();
}
