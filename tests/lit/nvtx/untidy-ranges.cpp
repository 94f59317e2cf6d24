// NVTX that is unmatched, crosses threads or other ranges, or has null arguments harms neither the
// program nor the nesting of the trace.
//
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %clangxx %plugin %cuda-includes %s -pthread -o program
// RUN: env AUTOPROF_STEPS=1:5 ./program 2> messages
// RUN: grep 'had not begun it' messages | count 1
// RUN: %show-trace . | FileCheck %s --strict-whitespace --match-full-lines

#include <nvtx3/nvToolsExt.h>

#include <cerrno>
#include <thread>

[[autoprof::step]] static void step(void (*body)()) {
  body();
}

[[autoprof::range]] static void leavesOneOpen() {
  nvtxRangePushA("outlives its caller");
}

//      CHECK:lost: ranges_cut=2 unmatched_ends=2
// CHECK-NEXT:thread program
// CHECK-NEXT:  ProfilerStep#1
// CHECK-NEXT:  ProfilerStep#2
// CHECK-NEXT:  ProfilerStep#3
// CHECK-NEXT:    leavesOneOpen
// CHECK-NEXT:      outlives its caller
// CHECK-NEXT:    outlives its caller (continued)
// CHECK-NEXT:  ProfilerStep#4
// CHECK-NEXT:{{ +}}
// CHECK-NEXT:{{ +}}
// CHECK-NEXT:    never popped
// CHECK-NEXT:  never popped (continued) (cut)
// CHECK-NEXT:thread NVTX start/end 1
// CHECK-NEXT:  handed over
// CHECK-NEXT:  never ended (cut)
int main() {
  step([] { nvtxRangePushA("begun before the window"); });

  step([] {
    nvtxRangePop();
    nvtxRangePop();
    nvtxRangePop();
    nvtxRangeEnd(0);
    nvtxRangeEnd(123456);
  });

  step([] {
    const nvtxRangeId_t range = nvtxRangeStartA("handed over");
    std::thread([range] { nvtxRangeEnd(range); }).join();
  });

  step([] {
    leavesOneOpen();
    nvtxRangePop();
  });

  errno = EDOM;
  step([] {
    nvtxRangePushA(nullptr);
    nvtxRangePop();
    nvtxRangePushEx(nullptr);
    nvtxRangePop();
    nvtxRangePushA("never popped");
    nvtxRangeStartW(L"never ended");
  });
  return errno == EDOM ? 0 : 1;
}
