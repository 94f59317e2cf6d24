// C gets functions, loops and blocks, and links with the C driver alone.
// RUN: %clang %plugin -std=c2x -O2 -Wall -Wextra -Werror %s -o %t
// RUN: %trace %t | %match %s
// RUN: %clang %plugin -std=c2x -O0 -g -fexceptions %s -S -emit-llvm -o - | %verify-ir

#include <autoprof/attributes.h>
#include <stdarg.h>
#include <stdio.h>

struct Large {
  long values[8];
};

[[autoprof::range("named")]] static struct Large doubled(struct Large large) {
  large.values[7] *= 2;
  return large;
}

AUTOPROF_RANGE static int sum(int count, ...) {
  va_list arguments;
  va_start(arguments, count);
  int total = 0;
  while (count-- > 0) total += va_arg(arguments, int);
  va_end(arguments);
  return total;
}

AUTOPROF_RANGE static int jump(register int index) {
  static void* const kTargets[] = {&&first, &&second};
  goto* kTargets[index];
first:
  return 10;
second:
  return 20;
}

AUTOPROF_RANGE static float last(int size, const float values[size]) {
  float copy[size];
  for (int i = 0; i < size; ++i) copy[i] = values[i];
  return copy[size - 1];
}

int main(void) {
  AUTOPROF_STEP for (int i = 0; i < 2; ++i) {
    printf("%ld %d\n", doubled((struct Large){.values[7] = 4}).values[7], sum(2, i, 5));
  }
  [[autoprof::range("block")]] { printf("%d %g\n", jump(1), last(2, (float[]){1, 2})); }
}

//      CHECK:8 5
// CHECK-NEXT:8 6
// CHECK-NEXT:20 2
//      CHECK:  ProfilerStep#0
// CHECK-NEXT:    named
// CHECK-NEXT:    sum
// CHECK-NEXT:  ProfilerStep#1
// CHECK-NEXT:    named
// CHECK-NEXT:    sum
// CHECK-NEXT:  block
// CHECK-NEXT:    jump
// CHECK-NEXT:    last
