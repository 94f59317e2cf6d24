// With native_stacks, each launch carries the program's call stack, innermost frame first.

// RUN: %gxx %cuda-includes -O1 -fno-inline -fno-optimize-sibling-calls %s \
// RUN:   %link-runtime -L%sim-dir/lib -lcudart -o %t.exe
// RUN: %on-sim AUTOPROF_STEPS=1 AUTOPROF_NATIVE_STACKS=1 %t.exe
// RUN: %show-trace %t/out --arg "Call stack" | FileCheck %s
// CHECK:      cudaLaunchKernel Call stack=
// CHECK-SAME: launchKernel(){{[^;]*}};{{[^;]*}}encode(){{[^;]*}};main
// CHECK:      cudaLaunchKernel Call stack=
// CHECK-SAME: launchKernel(){{[^;]*}};{{[^;]*}}decode(){{[^;]*}};main
// RUN: %show-trace %t/out --arg "Call stack" | not grep "autoprof::"

// RUN: %on-sim AUTOPROF_STEPS=1 %t.exe
// RUN: %show-trace %t/out --args | not grep "Call stack"

#include <autoprof/autoprof.h>

#include "../../sim/cudart/compiler_abi.h"

namespace {

const char stub = 0;

void launchKernel() {
  cudaLaunchKernel(&stub, 1, 1, nullptr, 0, nullptr);
}

void encode() {
  launchKernel();
}

void decode() {
  launchKernel();
}

}  // namespace

int main() {
  __cudaRegisterFunction(nullptr, &stub, nullptr, "kernel", -1, nullptr, nullptr, nullptr, nullptr,
                         nullptr);
  for (int step = 0; step < 2; ++step) {
    autoprof_next_step(nullptr);
    encode();
    decode();
  }
}
