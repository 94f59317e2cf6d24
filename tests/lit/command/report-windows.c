// The windows of one process are one summary, and not the ranks of a job.
//
// REQUIRES: plugin
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %clang %plugin %s -o program
// RUN: env AUTOPROF_SCHEDULE=wait=2,warmup=1,active=3,repeat=5 AUTOPROF_QUIET=1 ./program
// RUN: %autoprof report | FileCheck %s --implicit-check-not=Rank
// CHECK:     program: 15 steps of "step" in 5 windows
// CHECK:     step#3
// CHECK:     step#9
// CHECK:     step#29
// CHECK-DAG: {{^}}step* 15
// CHECK-DAG: {{^}}layer 1500
// RUN: %autoprof report --format json | %python %S/Inputs/pick.py \
// RUN:   '[(len(t["files"]), len(t["steps"]), [n["count"] for n in t["call_tree"]]) for t in it["traces"]]' \
// RUN:   | FileCheck %s --check-prefix=JSON
// JSON: [(5, 15, [15, 1500])]
//
// Windows that overlap stay apart, or their common steps would count twice.
// RUN: env AUTOPROF_STEPS=2:10,3:11 AUTOPROF_DIR=overlap AUTOPROF_QUIET=1 ./program
// RUN: %autoprof report overlap --format json \
// RUN:   | %python %S/Inputs/pick.py '[len(t["steps"]) for t in it["traces"]]' | FileCheck %s --check-prefix=OVERLAP
// OVERLAP: [8, 8]

#include <unistd.h>

__attribute__((autoprof_range)) void layer(void) {}

__attribute__((autoprof_step)) void step(void) {
  for (int i = 0; i < 100; ++i) layer();
  usleep(1000);
}

int main(void) {
  for (int i = 0; i < 32; ++i) step();
}
