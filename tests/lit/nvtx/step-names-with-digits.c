// Digits that are part of the name number no step.
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %gcc %cuda-includes %s -ldl -o program
// RUN: export NVTX_INJECTION64_PATH=%lib-dir/libautoprof_rt.so
// RUN: env AUTOPROF_NVTX_STEP=train_fp16 AUTOPROF_STEPS=1:3 AUTOPROF_DIR=a ./program
// RUN: %show-trace a | FileCheck %s -D#FIRST=1
// RUN: env AUTOPROF_NVTX_STEP='train_*' AUTOPROF_STEPS=17:19 AUTOPROF_DIR=b ./program
// RUN: %show-trace b | FileCheck %s -D#FIRST=17
// CHECK:      ProfilerStep#[[#FIRST]]
// CHECK-NEXT: ProfilerStep#[[#FIRST+1]]
#include <nvtx3/nvToolsExt.h>

int main(void) {
  for (int i = 0; i < 4; ++i) {
    nvtxRangePushA("train_fp16");
    nvtxRangePop();
  }
  return 0;
}
