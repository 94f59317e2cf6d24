// Code that compiles and links only once it is inlined still does, and has its ranges.
// REQUIRES: x86-64
// RUN: %clangxx -O2 %s -o %t && %t
// RUN: %clangxx %plugin -O1 %s -o %t && %t && %trace %t | %match %s
// RUN: %clangxx %plugin -O2 -Werror %s -o %t 2>&1 | FileCheck %s --check-prefix=WARNING
// RUN: %t && %trace %t | %match %s
// RUN: %clangxx %plugin -Os -g %s -o %t && %t && %trace %t | %match %s
// RUN: %clangxx %plugin -O3 -Werror %rule-src=* %rule-shapes %s -o %t && %t && %trace %t

#include <autoprof/attributes.h>

#include <cstdio>

[[gnu::error("not a constant")]] void notConstant();
void definedNowhere();

AUTOPROF_RANGE static int immediate(int bits) {
  int value = 1;
  asm("shl %1, %0" : "+r"(value) : "I"(bits));
  return value;
}

AUTOPROF_RANGE static int twice(int value) {
  return 2 * value;
}

AUTOPROF_RANGE static inline int checked(int size) {
  if (!__builtin_constant_p(size)) notConstant();
  if (size > 8) definedNowhere();
  std::fflush(stdout);
  return size;
}

int global;
AUTOPROF_RANGE static void setThrough(int* place) {
  *place = 3;
}

struct Port {
  int size() const { return bits; }
  int bits;
};
// WARNING: warning: autoprof: 'byReference' ({{.*}}:[[@LINE+1]]) has no label or shapes for what it takes by reference
AUTOPROF_RANGE static int byReference(const Port& port) {
  int value = 1;
  asm("shl %1, %0" : "+r"(value) : "I"(port.bits));
  return value;
}

// These two have no definition to link with.
[[gnu::gnu_inline]] AUTOPROF_RANGE extern inline int externInline(int value) {
  std::fflush(stdout);
  return value + 1;
}
[[gnu::gnu_inline]] AUTOPROF_RANGE extern inline int gcd(int left, int right) {
  return right == 0 ? left : gcd(right, left % right);
}

using Lanes [[gnu::vector_size(32)]] = int;
[[gnu::target("avx2"), gnu::always_inline]] AUTOPROF_RANGE inline Lanes add(Lanes lanes, int term) {
  return lanes + term;
}
[[gnu::target("avx2")]] AUTOPROF_RANGE int neverRun(int term) {
  return add(Lanes{}, term)[0];
}

[[gnu::noinline]] AUTOPROF_RANGE int outer(int one) {
  int sum = immediate(twice(2));
  sum += checked(4);
  int local = 0;
  global = 1;
  setThrough(&local);
  if (local + global != 4) definedNowhere();
  sum += byReference({5});
  sum += externInline(one);
  return sum + gcd(6 * one, 3 * one);
}

int main(int count, char** /*arguments*/) {
  std::printf("%d\n", outer(count));
}

//      CHECK:57
//      CHECK:  outer
// CHECK-NEXT:    twice
// CHECK-NEXT:    immediate
// CHECK-NEXT:    checked
// CHECK-NEXT:    setThrough
// CHECK-NEXT:    byReference
// CHECK-NEXT:    externInline
// CHECK-NEXT:    gcd
// CHECK-NEXT:      gcd
