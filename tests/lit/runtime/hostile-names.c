// Any bytes in a name give strict JSON, a summary with one line a range, and files inside `dir`.
// RUN: %build-c %s
// RUN: %profile AUTOPROF_STEPS=0 AUTOPROF_RUN_ID=../run AUTOPROF_NAME=n %t 2>&1 | FileCheck %s --check-prefix=SUMMARY
// RUN: %show-trace %t.out/_._run --args --top autoprof | FileCheck %s
#include <autoprof/autoprof.h>
#include <math.h>

// SUMMARY-DAG: fixed "\\x09\x1b[2J 1
// SUMMARY-DAG: run\xff\xc3(\x0atime 1

// CHECK:      trace n-_._x_-0
// CHECK:      "metadata": {"k\"ey": "a,b=\n�"}
// CHECK:      ProfilerStep#0
// CHECK-NEXT:   fixed "\\t\x1b[2J
// CHECK-NEXT:   run��(\ntime
// CHECK-NEXT:     mark é" (mark)
// CHECK-NEXT:     loss (mark) value="nan"
// CHECK:      counter c"1: 0.25

AUTOPROF_RANGE_NAMED("fixed \"\\\t\x1b[2J") static void fixed(void) {}

AUTOPROF_STEP_NAMED("../x\"") static void step(void) {
  fixed();
  autoprof_range_push("run\xff\xc3(\ntime");
  autoprof_mark("mark é\"");
  autoprof_counter("c\"1", 0.25);
  autoprof_counter("loss", NAN);
  autoprof_range_pop();
}

int main(void) {
  autoprof_set_metadata("k\"ey", "a,b=\n\x80");
  step();
}
