// Real runs. The margins are wide, as the machine may be busy.
//
// REQUIRES: plugin
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %clang %plugin %s -o program
// RUN: export AUTOPROF_STEPS=1:10 AUTOPROF_QUIET=1
// RUN: env AUTOPROF_DIR=first ./program 20 & env AUTOPROF_DIR=again ./program 20 & \
// RUN:   env AUTOPROF_DIR=slower ./program 200; wait
// RUN: %autoprof diff first again --fail-over 150%
// RUN: not %autoprof diff first slower --fail-over 150% 2>&1 | FileCheck %s
// CHECK: slower by more than 150%: "forward" +
//
// A folder may hold an old run, so the text, the JSON and the log each name the run that was read.
// RUN: env AUTOPROF_DIR=stale AUTOPROF_RUN_ID=monday AUTOPROF_STEPS=1:4,6:9 ./program 1
// RUN: %autoprof diff stale first/*/* | FileCheck %s --check-prefix=RUNS
// RUN: %autoprof diff stale first/*/* -o diff.json 2>&1 | FileCheck %s --check-prefix=RUNS
// RUNS:      A: stale (2 traces in stale/monday){{$}}
// RUNS-NEXT: B: first/{{[^ ]*}} (1 trace){{$}}
// RUN: %python %S/Inputs/pick.py 'it["a"], it["a_files"]' < diff.json | FileCheck %s --check-prefix=FILES
// FILES: ('stale', ['stale/monday/{{[^']*}}', 'stale/monday/{{[^']*}}'])

#include <stdlib.h>
#include <unistd.h>

__attribute__((autoprof_range)) void forward(long milliseconds) {
  usleep(1000 * milliseconds);
}

__attribute__((autoprof_step)) void step(long milliseconds) {
  forward(milliseconds);
}

int main(int argc, char** argv) {
  for (int i = 0; i < 10; ++i) step(strtol(argv[argc - 1], NULL, 10));
}
