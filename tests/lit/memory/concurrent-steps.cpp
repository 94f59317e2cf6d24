// A thread's blocks and growth belong to its own step, though another thread has begun a newer one.
// A thread without a step works for the newest, and an outer step includes the inner ones.
// NO-SANITIZERS: their malloc comes before the heap's library
// RUN: %build %s && %profile-heap AUTOPROF_NAME=n AUTOPROF_STEPS=all %t 2>&1 | FileCheck %s --check-prefix=ERR
// RUN: %show-memory %t.out/*/n-all-0 | FileCheck %s
// RUN: cat %t.out/*/n-all-0/*.memory.txt | FileCheck %s --check-prefix=TEXT
// ERR: could not give 1.00 PiB {{.*}} in train#0
// CHECK:      alloc 100 train#0
// CHECK-NEXT: alloc 20 micro#0
// CHECK-NEXT: alloc 3 load#0
// CHECK-NEXT: alloc 500 load#0
// TEXT:      Growth in step
// TEXT-NEXT: micro#0 20 B
// TEXT-NEXT: load#0 503 B
// TEXT-NEXT: train#0 120 B
#include <atomic>
#include <cstdlib>
#include <thread>

std::atomic<int> turn{0};

void waitFor(int wanted) {
  while (turn != wanted) std::this_thread::yield();
}

[[autoprof::step("micro")]] void micro() {
  (void)!malloc(20);
}

[[autoprof::step("train")]] void train() {
  turn = 1;
  waitFor(2);
  (void)!malloc(100);
  free(malloc(size_t{1} << 50));
  micro();
  turn = 3;
  waitFor(5);
}

[[autoprof::step("load")]] void load() {
  turn = 2;
  waitFor(4);
  (void)!malloc(500);
}

int main() {
  std::thread loader([] {
    waitFor(1);
    load();
    turn = 5;
    waitFor(6);
  });
  std::thread helper([] {
    waitFor(3);
    (void)!malloc(3);
    turn = 4;
    waitFor(6);
  });
  train();
  turn = 6;
  loader.join();
  helper.join();
}
