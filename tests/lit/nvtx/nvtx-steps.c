// A program that was not rebuilt is traced through NVTX_INJECTION64_PATH, with its own NVTX ranges
// as the steps.
//
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %gcc %cuda-includes %s -pthread -ldl -o program
// RUN: export NVTX_INJECTION64_PATH=%lib-dir/libautoprof_rt.so
//
// A trailing integer is the step's number.
// RUN: env AUTOPROF_NVTX_STEP='Train step *' AUTOPROF_STEPS=101:103 AUTOPROF_DIR=a ./program
// RUN: %show-trace a | FileCheck %s --check-prefix=NUMBERED --strict-whitespace --match-full-lines
//      NUMBERED:lost: none
// NUMBERED-NEXT:thread program
// NUMBERED-NEXT:  ProfilerStep#101
// NUMBERED-NEXT:    forward
// NUMBERED-NEXT:    Train step within
// NUMBERED-NEXT:  ProfilerStep#102
// NUMBERED-NEXT:    forward
// NUMBERED-NEXT:    Train step within
//  NUMBERED-NOT:{{.}}
//
// Without one, steps are counted. These begin on one thread and end on another.
// RUN: env AUTOPROF_NVTX_STEP=request AUTOPROF_STEPS=2 AUTOPROF_DIR=b ./program
// RUN: %show-trace b | FileCheck %s --check-prefix=COUNTED --strict-whitespace --match-full-lines
//      COUNTED:lost: none
// COUNTED-NEXT:thread program
// COUNTED-NEXT:  ProfilerStep#2
// COUNTED-NEXT:    parse
//  COUNTED-NOT:{{.}}
//
// A glob that matches nothing is explained at exit.
// RUN: env AUTOPROF_NVTX_STEP='train_step*' AUTOPROF_STEPS=2 ./program 2>&1 | FileCheck %s --check-prefix=MISS
// MISS: autoprof: {{.*}}"train_step*"
//
// With nothing to record, the runtime is silent.
// RUN: ./program 2>&1 | count 0
// RUN: not test -e autoprof-out

#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdio.h>

static void range(const char* name) {
  nvtxRangePushA(name);
  nvtxRangePop();
}

static void* finish(void* request) {
  nvtxRangeEnd(*(nvtxRangeId_t*)request);
  return NULL;
}

int main(void) {
  for (int step = 100; step < 105; ++step) {
    char name[32];
    snprintf(name, sizeof name, "Train step %d", step);
    nvtxRangePushA(name);
    range("forward");
    range("Train step within");
    nvtxRangePop();
  }
  for (int i = 0; i < 4; ++i) {
    nvtxRangeId_t request = nvtxRangeStartA("request");
    range("parse");
    pthread_t worker;
    pthread_create(&worker, NULL, finish, &request);
    pthread_join(worker, NULL);
  }
  return 0;
}
