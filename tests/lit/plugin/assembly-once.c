// Assembly is emitted as often as without the plugin, however it reaches a marked function.
// REQUIRES: x86-64
// RUN: %clang %plugin -O0 %s -o %t && %t && %trace %t | %match %s
// RUN: %clang %plugin -O1 %s -o %t && %t && %trace %t | %match %s
// RUN: %clang %plugin -O2 %s -o %t && %t && %trace %t | %match %s
// RUN: %clang %plugin -O3 -g %s -o %t && %t && %trace %t | %match %s
// RUN: %clang %plugin -Oz %s -o %t && %t && %trace %t | %match %s
// RUN: %clang %plugin -O2 %rule-src=* %s -o %t && %t && %trace %t

#include <autoprof/attributes.h>
#include <stdio.h>

#define OPAQUE __attribute__((noinline))

static long triangle(long n) {
  long sum = 0;
  __asm__ volatile("sum_again: add %1, %0\n dec %1\n jnz sum_again" : "+r"(sum), "+r"(n));
  return sum;
}
OPAQUE AUTOPROF_RANGE long checksum(long n) {
  return triangle(n);
}

__attribute__((always_inline)) static inline void defineMacro(void) {
  __asm__ volatile(".macro only_once\n.endm");
}
static void throughTwoCalls(void) {
  defineMacro();
}
OPAQUE AUTOPROF_RANGE void directive(void) {
  throughTwoCalls();
}

// The marked function is the one that is inlined.
AUTOPROF_RANGE static void inlined(void) {
  __asm__ volatile("label_in_inlined:");
}

static void addEntry(void) {
  __asm__ volatile(".pushsection table, \"a\"\n .byte 1\n .popsection");
}
OPAQUE AUTOPROF_RANGE void tableEntry(void) {
  addEntry();
}
extern const char tableStart[] __asm__("__start_table");
extern const char tableStop[] __asm__("__stop_table");

AUTOPROF_RANGE OPAQUE int computedGoto(int index) {
  static void* const kLabels[] = {&&even, &&odd};
  goto* kLabels[index & 1];
even:
  return 10;
odd:
  return 11;
}

int main(int count, char** arguments) {
  (void)arguments;
  directive();
  inlined();
  tableEntry();
  AUTOPROF_RANGE_NAMED("block") {
    __asm__ volatile("label_in_block:");
  }
  const long sum = checksum(9 + count);
  printf("%ld %d %d\n", sum, computedGoto(count), (int)(tableStop - tableStart));
}

//      CHECK:55 11 1
//      CHECK:  directive
// CHECK-NEXT:  inlined
// CHECK-NEXT:  tableEntry
// CHECK-NEXT:  block
// CHECK-NEXT:  checksum
// CHECK-NEXT:  computedGoto
