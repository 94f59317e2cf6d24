// The report of a trace has each row of the summary that the runtime made as it wrote the trace,
// with ranges that were split or cut, steps of two kinds, and memory.

// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %gcc %s %link-runtime -o program
// RUN: env AUTOPROF_STEPS=train=1:4 AUTOPROF_ACTIVITIES=cpu,mem AUTOPROF_QUIET=1 ./program
// RUN: %show-trace . | FileCheck %s --check-prefix=TRACE
// RUN: %autoprof report | tr -s ' ' > report
// RUN: sed '1d; /^$/d; /^Note/d' autoprof-out/*/*/*.summary.txt | tr -s ' ' > summary
// RUN: FileCheck %s < summary
// RUN: not grep -vxFf report summary

// TRACE: epoch (continued) (cut)

// CHECK:     GPU mem
// CHECK-DAG: {{^}}eval* 3
// CHECK-DAG: {{^}}fetch 3
// CHECK-DAG: {{^}}epoch 1
// CHECK:     Lost: ranges_cut

#include <autoprof/autoprof.h>

int main(void) {
  static char pool[4096];
  autoprof_pool_add_segment(0, pool, sizeof pool, 0);
  for (int step = 0; step < 6; ++step) {
    autoprof_range_push("fetch");
    autoprof_next_step("train");
    autoprof_pool_allocate(0, pool + step * 256L, 256, 0);
    autoprof_range_pop();
    if (step == 2) autoprof_range_push("epoch");
    autoprof_step_end(autoprof_step_begin("eval"));
  }
  return 0;
}
