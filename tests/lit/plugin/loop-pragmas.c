// A loop that a pragma asks to vectorise still is, so a build with -Werror gets no error for it.
// A loop with another pragma keeps its mark.
// RUN: %clang %plugin -O2 -Werror -fopenmp-simd %rule-src=* -Rpass=loop-vectorize %s -o %t 2>&1 \
// RUN:   | FileCheck %s --check-prefix=BUILD
// RUN: %trace %t | %match %s
// BUILD-DAG: warning: autoprof: 'square' ({{.*}}) is not recorded for each pass of a loop
// BUILD-DAG: warning: autoprof: 'pass' ({{.*}}) is not recorded for each pass of a loop
// BUILD-COUNT-4: remark: vectorized loop

#include <autoprof/attributes.h>

#define OPAQUE __attribute__((noinline))

static int square(int value) {
  return value * value;
}

OPAQUE void callsInlined(int* values, int count) {
#pragma clang loop vectorize(enable)
  for (int i = 0; i < count; ++i) values[i] = square(values[i]);
}

OPAQUE int invariant(int value) {
  return value / 1000;
}

OPAQUE void callsInvariant(int* values, int count) {
#pragma clang loop vectorize(enable)
  for (int i = 0; i < count; ++i) values[i] += invariant(count);
}

OPAQUE void marksPass(int* values, int count) {
#pragma omp simd
  AUTOPROF_RANGE_NAMED("pass") for (int i = 0; i < count; ++i) values[i] += i;
}

OPAQUE void rows(int* values, int count) {
#pragma unroll 2
  AUTOPROF_RANGE_NAMED("row") for (int row = 0; row < count / 32; ++row) {
#pragma clang loop vectorize(enable)
    for (int i = 0; i < count; ++i) values[i] += row;
  }
}

int main(int count, char** arguments) {
  (void)arguments;
  int values[64] = {2};
  callsInlined(values, 64 * count);
  callsInvariant(values, 64 * count);
  marksPass(values, 64 * count);
  rows(values, 64 * count);
  return square(values[0]) != 25;
}

//      CHECK:  main
// CHECK-NEXT:    callsInlined
// CHECK-NEXT:    callsInvariant
// CHECK-NEXT:      invariant
// CHECK-NEXT:    marksPass
// CHECK-NEXT:    rows
// CHECK-NEXT:      row
// CHECK-NEXT:      row
// CHECK-NEXT:    square
