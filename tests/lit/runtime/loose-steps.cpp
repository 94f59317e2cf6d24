// Steps from autoprof_next_step need not nest with ranges. They stay whole, and only a range that
// crosses a step's edge is split.
// RUN: %build %s && %profile AUTOPROF_STEPS=all %t 2>&1 | FileCheck %s --check-prefix=SUMMARY
// RUN: %show-trace %t.out | FileCheck %s --strict-whitespace --match-full-lines
// SUMMARY: {{^}}fetch 2
#include <autoprof/autoprof.h>

[[autoprof::range]] void compute() {
  // Inside a step of its kind, it counts for nothing.
  autoprof_step_end(autoprof_step_begin("train"));
}

[[autoprof::range]] void fetch() {
  autoprof_next_step("train");
}

[[autoprof::range]] void epoch() {
  for (int i = 0; i < 2; ++i) {
    fetch();
    compute();
  }
  autoprof_finish_step("train");
}

int main() {
  epoch();
}

//      CHECK:  epoch
// CHECK-NEXT:    fetch
// CHECK-NEXT:    ProfilerStep#0
// CHECK-NEXT:      fetch (continued)
// CHECK-NEXT:      compute
// CHECK-NEXT:      fetch
// CHECK-NEXT:    fetch (continued)
// CHECK-NEXT:    ProfilerStep#1
// CHECK-NEXT:      fetch (continued)
// CHECK-NEXT:      compute
