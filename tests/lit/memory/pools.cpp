// A pool's segment is reserved and its blocks are allocated, also when the segment is itself a
// tracked allocation. Devices keep their numbers, and the host comes after them.
// NO-SANITIZERS: their malloc comes before the heap's library
// RUN: %build %s %link-runtime && %profile-heap AUTOPROF_NAME=n AUTOPROF_STEPS=0 %t 2>&1 | FileCheck %s --check-prefix=ERR
// RUN: %show-memory %t.out/*/n-step-0 | FileCheck %s
// RUN: cat %t.out/*/n-step-0/*.memory.txt | FileCheck %s --check-prefix=TEXT --implicit-check-not=Lost
// RUN: %show-memory %t.out/*/n-oom-0 | grep 'oom 8192 step#0$'
#include <autoprof/autoprof.h>

#include <cstdlib>

char* onDevice(long offset) {
  return reinterpret_cast<char*>(0x700000000000 + offset);
}

[[autoprof::range]] void attention() {
  autoprof_pool_allocate(1, onDevice(1024), 512, reinterpret_cast<void*>(7));
}

[[autoprof::range]] void arena() {
  void* segment = malloc(1 << 20);
  autoprof_pool_add_segment(AUTOPROF_DEVICE_HOST, segment, 1 << 20, nullptr);
  autoprof_pool_allocate(AUTOPROF_DEVICE_HOST, segment, 100000, nullptr);
  autoprof_pool_free(AUTOPROF_DEVICE_HOST, segment);
  autoprof_pool_remove_segment(AUTOPROF_DEVICE_HOST, segment);
  free(segment);
}

[[autoprof::step]] void step() {
  autoprof_pool_add_segment(1, onDevice(0), 4096, nullptr);
  autoprof_pool_allocate(1, onDevice(0), 1024, nullptr);
  attention();
  autoprof_pool_free(1, onDevice(0));
  autoprof_pool_out_of_memory(1, 8192);
  autoprof_pool_allocate(-7, onDevice(0), 1, nullptr);
  arena();
}

int main() {
  step();
}

// ERR: out of memory: cuda:1 could not give 8.00 KiB
// ERR: a pool reported device -7, which is ignored; give a CUDA device
// ERR: GPU mem self GPU mem
// ERR: attention {{.*}} 512 B 512 B

// CHECK:      host: reserved [[HOST:[0-9]+]], allocated [[HOST]]
// CHECK-NOT:  1048576
// CHECK:      alloc 100000 step#0 > arena
// CHECK-NEXT: free 100000
// CHECK-NEXT: cuda:1: reserved 4096, allocated 512
// CHECK-NEXT: live 512 step#0 > attention
// CHECK-NEXT: alloc 1024 step#0
// CHECK-NEXT: alloc 512 step#0 > attention stream=7
// CHECK-NEXT: free 1024

// TEXT:      Memory Current Peak Allocated Freed Allocations Reserved Peak reserved Viewer's device
// TEXT-NEXT: host {{.*}} 97.7 KiB 97.7 KiB 1 {{.*}} 1.0{{.}} MiB 2
// TEXT-NEXT: cuda:1 512 B 1.50 KiB 1.50 KiB 1.00 KiB 2 4.00 KiB 4.00 KiB 1
