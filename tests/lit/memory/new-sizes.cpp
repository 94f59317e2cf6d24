// The standard library rounds these sizes up before it calls malloc or aligned_alloc.
// NO-SANITIZERS: their malloc comes before the heap's library
// RUN: %build %s && %profile-heap AUTOPROF_NAME=n AUTOPROF_STEPS=0 %t 2>&1 | FileCheck %s --check-prefix=ERR
// RUN: %show-memory %t.out/*/n-step-0 | grep '^  alloc' | FileCheck %s
// ERR: could not give 1.00 PiB (1125899906842625 bytes)
// CHECK:      alloc 0 step#0
// CHECK-NEXT: alloc 0 step#0
// CHECK-NEXT: alloc 100 step#0
// CHECK-NEXT: alloc 101 step#0
// CHECK-NEXT: alloc 0 step#0
// CHECK-NEXT: alloc 1 step#0
// CHECK:      alloc 2 step#0
#include <cstdlib>
#include <new>

[[autoprof::step]] void step() {
  constexpr std::align_val_t kPage{4096};
  operator delete[](operator new[](0));
  operator delete(operator new(0, std::nothrow));
  operator delete(operator new(100, kPage), kPage);
  operator delete[](operator new[](101, kPage, std::nothrow), kPage);
  operator delete(operator new(0, kPage), kPage);
  free(malloc(1));
  operator delete(operator new((size_t{1} << 50) + 1, kPage, std::nothrow), kPage);
  free(malloc(2));
}

int main() {
  step();
}
