// The API's events reach an outside tool too, and the tool's variable is left as it is.
//
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %clangxx %cuda-includes -shared -fPIC %S/Inputs/fake_tool.cpp -o tool.so
// RUN: %gcc %s %link-runtime -o program
// RUN: env NVTX_INJECTION64_PATH=%t/tool.so ./program | FileCheck %s

#include <autoprof/autoprof.h>
#include <stdio.h>
#include <stdlib.h>

int main(void) {
  // CHECK: autoprof: start [decode] 0
  autoprof_next_step("decode");
  // CHECK-NEXT: autoprof: push request 7
  autoprof_range_push("request 7");
  // CHECK-NEXT: autoprof: mark cache miss
  autoprof_mark("cache miss");
  // CHECK-NEXT: autoprof: mark loss 0.25
  autoprof_counter("loss", 0.25);
  // CHECK-NEXT: autoprof: pop
  autoprof_range_pop();
  // CHECK-NEXT: autoprof: end [decode] 0
  autoprof_finish_step("decode");
  // CHECK-NEXT: /tool.so
  puts(getenv("NVTX_INJECTION64_PATH"));
  return 0;
}
