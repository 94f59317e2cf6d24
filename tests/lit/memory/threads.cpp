// Blocks go from thread to thread, through far more events than a queue or the history holds, and
// the threads come and go. Each thread leaves exactly one block behind.
// NO-SANITIZERS: their malloc comes before the heap's library
// RUN: %build %s && %profile-heap AUTOPROF_STEPS=0 AUTOPROF_MEM_ENTRIES=100 %t
// RUN: %show-memory %t.out | FileCheck %s --implicit-check-not='live {{.*}}churn'
// RUN: %show-trace %t.out | not grep older_blocks
// CHECK: live 12000 step#0 > leave
#include <atomic>
#include <cstdlib>
#include <thread>

std::atomic<void*> slots[8];

[[autoprof::range]] void churn(unsigned seed) {
  for (unsigned i = 0; i < 50000; ++i) {
    seed = seed * 1664525 + 1013904223;
    void* block = realloc(malloc(16), 16 + (seed >> 22));
    free(slots[seed >> 29].exchange(block));
  }
}

[[autoprof::range]] void* leave() {
  return malloc(1000);
}

[[autoprof::step]] void step() {
  for (unsigned round = 0; round < 3; ++round) {
    std::thread threads[4];
    for (std::thread& thread : threads) {
      thread = std::thread([seed = static_cast<unsigned>(&thread - threads) + 4 * round] {
        churn(seed);
        leave();
      });
    }
    for (std::thread& thread : threads) thread.join();
  }
  for (auto& slot : slots) free(slot);
}

int main() {
  step();
}
