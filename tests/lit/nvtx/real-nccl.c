// The real NCCL's ranges reach the trace. It emits them even where a call fails for want of a GPU.
//
// REQUIRES: nccl
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %clang %plugin %s %nccl-dir/lib/libnccl.so.2 -Wl,-rpath,%nccl-dir/lib -o program
// RUN: env AUTOPROF_STEPS=1 AUTOPROF_ACTIVITIES=cpu,nvtx ./program
// RUN: %show-trace . --arg domain | FileCheck %s --strict-whitespace --match-full-lines

// Declared here, since nccl.h needs more of the toolkit than the tests do.
int ncclGroupStart(void);
int ncclGroupEnd(void);
int ncclAllReduce(const void* from, void* to, unsigned long count, int type, int operation,
                  void* communicator, void* stream);

//      CHECK:lost: none
// CHECK-NEXT:thread program
// CHECK-NEXT:  ProfilerStep#1
// CHECK-NEXT:    ncclGroupStart domain="NCCL"
// CHECK-NEXT:    ncclAllReduce domain="NCCL"
// CHECK-NEXT:    ncclGroupEnd domain="NCCL"
__attribute__((autoprof_step)) static void step(void) {
  ncclGroupStart();
  ncclAllReduce(0, 0, 1024, 0, 0, 0, 0);
  ncclGroupEnd();
}

int main(void) {
  for (int i = 0; i < 3; ++i) step();
  return 0;
}
