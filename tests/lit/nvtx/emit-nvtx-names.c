// The parts that PyTorch's emit_nvtx appends to a name become arguments, and number no step.
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %gcc %cuda-includes %s -ldl -o program
// RUN: export NVTX_INJECTION64_PATH=%lib-dir/libautoprof_rt.so
// RUN: env AUTOPROF_NVTX_STEP='Optimizer.step*' AUTOPROF_STEPS=1:3 ./program
// RUN: %show-trace autoprof-out --arg arguments --arg 'Input Dims' | FileCheck %s
// CHECK:      ProfilerStep#1
// CHECK-NEXT:   aten::mm arguments={"op_id": 1003, "seq": 1} Input Dims={{\[\[}}2, 3], [], [3, 4]]
// CHECK-NEXT:   decode, seq = long{{$}}
// CHECK-NEXT: ProfilerStep#2
// CHECK-NEXT:   aten::mm arguments={"op_id": 1005, "seq": 2}

// RUN: %autoprof report --group-by seq --format csv | FileCheck %s --check-prefix=GROUPED
// GROUPED-DAG: seq=1
// GROUPED-DAG: seq=2
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>

int main(void) {
  char name[100];
  for (int step = 0, op = 1000; step < 4; ++step) {
    sprintf(name, "Optimizer.step#AdamW.step, op_id = %d", op++);
    nvtxRangePushA(name);
    sprintf(name, "aten::mm, seq = %d, op_id = %d, sizes = [[2, 3], [], [3, 4]]", step, op++);
    nvtxRangePushA(name);
    nvtxRangePop();
    nvtxRangePushA("decode, seq = long");
    nvtxRangePop();
    nvtxRangePop();
  }
  return 0;
}
