// The program changes its folder, closes every descriptor and empties its environment inside a
// window. The files go where the relative `dir` pointed at the start.
// RUN: %build-c %s && mkdir -p %t.out/elsewhere && cd %t.out
// RUN: env AUTOPROF_DIR=relative AUTOPROF_STEPS=0:2,3 %t
// RUN: %show-trace relative | grep ProfilerStep | count 3
// RUN: rmdir elsewhere
#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)
#include <autoprof/autoprof.h>
#include <stdlib.h>
#include <unistd.h>

AUTOPROF_STEP static void step(int number) {
  if (number != 1) return;
  if (chdir("elsewhere") != 0) abort();
  closefrom(0);
  clearenv();
}

int main(void) {
  for (int i = 0; i < 5; ++i) step(i);
}
