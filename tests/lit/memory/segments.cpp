// However a pool's segment lies in an allocation, each byte counts once. Each step is a window.
// NO-SANITIZERS: their malloc comes before the heap's library
// RUN: %build %s %link-runtime && %profile-heap AUTOPROF_NAME=n AUTOPROF_STEPS=0,1,2,3,4,5,6 %t
// RUN: %python %S/Inputs/show_changes.py %t.out | FileCheck %s --match-full-lines
#include <autoprof/autoprof.h>

#include <cstdlib>

constexpr int kHost = AUTOPROF_DEVICE_HOST;

[[autoprof::range]] char* get(size_t size) {
  return static_cast<char*>(malloc(size));
}

[[autoprof::range]] void spike(size_t size) {
  free(malloc(size));
}

// CHECK: step#0: allocated +9000, reserved +9000, peak get=9000
void removedButKept() {
  char* memory = get(9000);
  autoprof_pool_add_segment(kHost, memory, 9000, nullptr);
  autoprof_pool_remove_segment(kHost, memory);
}

// CHECK-NEXT: step#1: allocated +6000, reserved +10000, peak get=6000
void partOfTheAllocation() {
  char* memory = get(10000);
  autoprof_pool_add_segment(kHost, memory, 3000, nullptr);
  autoprof_pool_add_segment(kHost, memory + 5000, 1000, nullptr);
}

// CHECK-NEXT: step#2: allocated +96, reserved +101096, peak get=96
void afterHeaders() {
  autoprof_pool_add_segment(kHost, get(100064) + 64, 100000, nullptr);
  autoprof_pool_add_segment(kHost, get(1032) + 32, 1000, nullptr);
}

// The true peak came before the false one.
// CHECK-NEXT: step#3: allocated +0, reserved +150000, peak spike=700
void freesInBetween() {
  spike(700);
  char* first = get(100000);
  spike(10);
  char* second = get(50000);
  spike(20);
  autoprof_pool_add_segment(kHost, first, 100000, nullptr);
  autoprof_pool_add_segment(kHost, second, 50000, nullptr);
}

// CHECK-NEXT: step#4: allocated +0, reserved +0, peak arena=300 get=64
[[autoprof::range]] void arena() {
  char* memory = get(8064);
  autoprof_pool_add_segment(kHost, memory + 64, 8000, nullptr);
  autoprof_pool_allocate(kHost, memory + 64, 100, nullptr);
  autoprof_pool_allocate(kHost, memory + 4000, 200, nullptr);
  autoprof_pool_remove_segment(kHost, memory + 64);
  free(memory);
}

// CHECK-NEXT: step#5: allocated +0, reserved +0, peak get=30
void freedBeforeRemoved() {
  char* memory = get(8000);
  char* other = get(30);
  autoprof_pool_add_segment(kHost, memory, 8000, nullptr);
  free(memory);
  autoprof_pool_remove_segment(kHost, memory);
  free(other);
}

// CHECK-NEXT: step#6: allocated +0, reserved +0, peak get=8000 spike=5
void usedAfterRemoved() {
  char* memory = get(8000);
  autoprof_pool_add_segment(kHost, memory, 4000, nullptr);
  autoprof_pool_add_segment(kHost, memory, 8000, nullptr);
  autoprof_pool_remove_segment(kHost, memory);
  spike(5);
  free(memory);
}

[[autoprof::step]] void step(void (*body)()) {
  body();
}

int main() {
  void (*const bodies[])() = {removedButKept, partOfTheAllocation, afterHeaders,    freesInBetween,
                              arena,          freedBeforeRemoved,  usedAfterRemoved};
  for (auto body : bodies) step(body);
}
