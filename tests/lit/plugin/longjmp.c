// Ranges that a longjmp leaves end where it lands, even in a file that has no range of its own.
// RUN: %clang %plugin -O2 -DLANDING -c %s -o %t.o
// RUN: %clang %plugin -O2 %s %t.o -o %t && %trace %t | %match %s
// RUN: %clang %plugin -O0 -DLANDING -c %s -o %t.o
// RUN: %clang %plugin -O0 %s %t.o -o %t && %trace %t | %match %s

#include <autoprof/attributes.h>
#include <setjmp.h>

void attempt(void (*function)(jmp_buf));

#ifdef LANDING

void attempt(void (*function)(jmp_buf)) {
  jmp_buf target;
  if (setjmp(target) == 0) function(target);
}

#else

AUTOPROF_RANGE static void after(void) {}

AUTOPROF_RANGE static void jumps(jmp_buf target) {
  longjmp(target, 1);
}

AUTOPROF_STEP static void step(jmp_buf target) {
  jumps(target);
}

AUTOPROF_RANGE static void landsInside(void) {
  jmp_buf target;
  if (setjmp(target) == 0) jumps(target);
  after();
}

int main(void) {
  attempt(step);
  attempt(step);
  landsInside();
  after();
}

#endif

//      CHECK:lost: none
//      CHECK:  ProfilerStep#0
// CHECK-NEXT:    jumps
// CHECK-NEXT:  ProfilerStep#1
// CHECK-NEXT:    jumps
// CHECK-NEXT:  landsInside
// CHECK-NEXT:    jumps
// CHECK-NEXT:    after
// CHECK-NEXT:  after
