// A program that GCC has built is sampled as a whole, or in steps that end with one of its ranges.
// REQUIRES: perf-events
// NO-SANITIZERS: the program does not load their library first
// RUN: %fresh && %gcc -O2 -g -D_GNU_SOURCE -DAUTOPROF_DISABLE %s -o plain
// RUN: %autoprof run --steps all --dir whole -- timeout 60 ./plain
// RUN: test "$(find whole -name '*.gz' | wc -l)" = 1
// RUN: %autoprof report whole | FileCheck %s --check-prefix=WHOLE
// WHOLE:      (in no range)
// WHOLE-NEXT: solve
// WHOLE-NEXT: no-plugin.c:
//
// Without debug information, functions still have names.
// RUN: %gcc -O2 -D_GNU_SOURCE -DAUTOPROF_DISABLE %s -o bare
// RUN: %autoprof run --steps all --dir bare.out -- ./bare
// RUN: %autoprof report bare.out | FileCheck %s --check-prefix=BARE --implicit-check-not=no-plugin.c:
// BARE:      (in no range)
// BARE-NEXT: solve
//
// RUN: %gcc -O2 -g -D_GNU_SOURCE %s %link-runtime -o pushed
// RUN: %build -DAUTOPROF_DISABLE -fplugin-arg-autoprof-range=exchange %s -o marked
// RUN: for program in pushed marked; do \
// RUN:   %autoprof run --step-at 'exch*' --steps 2:5 --dir $program.out -- ./$program && \
// RUN:   %autoprof report $program.out | FileCheck %s --check-prefix=STEPS || exit 1; \
// RUN: done
// STEPS:      steps 2-4
// STEPS-DAG:  {{^}}step* 3
// STEPS-DAG:  {{^}}exchange 3
// STEPS:      Hot spots
// STEPS-NEXT: step*
// STEPS-NEXT: solve
#include <autoprof/autoprof.h>

#include "Inputs/work.h"

__attribute__((noinline)) static void solve(void) {
  RUN_FOR(20000);
}

__attribute__((noinline)) static void exchange(void) {
  autoprof_range_push("exchange");
  SPIN(100);
  autoprof_range_pop();
}

int main(void) {
  for (int i = 0; i < 8; ++i) {
    solve();
    exchange();
  }
}
