// A capture tracks memory only while it lasts, so older blocks are counted without a size. A forked
// child goes on with what it inherited.
// NO-SANITIZERS: their malloc comes before the heap's library
// RUN: %build %s %link-runtime
// RUN: %profile-heap AUTOPROF_ACTIVITIES= AUTOPROF_NAME=n %t
// RUN: %show-memory %t.out | FileCheck %s --implicit-check-not=777
// RUN: %show-trace %t.out | FileCheck %s --check-prefix=LOST
#include <autoprof/autoprof.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>

const autoprof_option kHeap{"activities", "cpu,heap"};

struct Layer {
  const char* name() const { return "fc1"; }
  [[autoprof::range]] void* forward() const {
    autoprof_range_push("pushed");
    void* block = malloc(64);
    autoprof_range_pop();
    return block;
  }
};

int main() {
  void* older = malloc(777);
  autoprof_capture* capture = autoprof_capture_begin("first", &kHeap, 1);
  free(older);
  void* block = Layer().forward();
  if (fork() == 0) {
    capture = autoprof_capture_begin("forked", &kHeap, 1);
    free(block);
    autoprof_capture_end(capture);
    _exit(0);
  }
  wait(nullptr);
  autoprof_capture_end(capture);

  free(block);
  capture = autoprof_capture_begin("second", &kHeap, 1);
  free(malloc(32));
  autoprof_capture_end(capture);
}

// CHECK:      snapshot n-first-0
// CHECK-NEXT: host: reserved 64, allocated 64
// CHECK-NEXT: live 64 Layer::forward[fc1] > pushed
// CHECK:      snapshot n-forked-0
// CHECK-NEXT: host: reserved 0, allocated 0
// CHECK-NEXT: free 64 Layer::forward[fc1] > pushed
// CHECK:      snapshot n-second-0
// CHECK-NEXT: host: reserved 0, allocated 0
// CHECK-NEXT: alloc 32

// LOST:      trace n-first-0
// LOST-NEXT: lost: memory_frees_of_older_blocks=1
