// A child leaves the parent's window alone. One that goes on stepping gets a window of its own.
// RUN: %build-c %s && %profile AUTOPROF_STEPS=1:4 %t 2>&1 | not grep never
// RUN: %show-trace %t.out | FileCheck %s --implicit-check-not=brief
#include <autoprof/autoprof.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

AUTOPROF_RANGE static void parent(void) {}
AUTOPROF_RANGE static void child(void) {}
AUTOPROF_RANGE static void brief(void) {}

static pid_t worker = -1;

AUTOPROF_STEP static void step(int number) {
  if (number == 1 && fork() == 0) {
    brief();
    exit(0);
  }
  if (number == 2) worker = fork();
  worker == 0 ? child() : parent();
}

int main(void) {
  for (int i = 0; i < 5; ++i) step(i);
  int status = 0;
  while (wait(&status) > 0) {
    if (status != 0) return 1;
  }
  return 0;
}

// CHECK:      trace {{.*}}-step-1
// CHECK:      ProfilerStep#1
// CHECK-NEXT:   parent
// CHECK-NEXT: ProfilerStep#2
// CHECK-NEXT:   parent
// CHECK-NEXT: ProfilerStep#3
// CHECK-NEXT:   parent
// CHECK-NEXT: trace {{.*}}-step-3
// CHECK-NEXT: lost: none
// CHECK-NEXT: thread
// CHECK-NEXT: ProfilerStep#3
// CHECK-NEXT:   child
// CHECK-NOT:  trace
