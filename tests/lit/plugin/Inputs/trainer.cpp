#include <pthread.h>

#include <cstdio>

#include "model.h"

namespace {

bool isDone = false;

AUTOPROF_RANGE void poll() {}

// Tests a flag while the runtime sets it.
void* pollUntilDone(void* /*unused*/) {
  while (!__atomic_load_n(&isDone, __ATOMIC_RELAXED)) {
    poll();
    sched_yield();
  }
  return nullptr;
}

AUTOPROF_STEP int train(int rows) {
  return forward({rows}) + activate({rows});
}

}  // namespace

int main() {
  pthread_t thread{};
  pthread_create(&thread, nullptr, pollUntilDone, nullptr);
  int total = 0;
  for (int rows = 0; rows < 3; ++rows) total += train(rows);
  __atomic_store_n(&isDone, true, __ATOMIC_RELAXED);
  pthread_join(thread, nullptr);
  std::printf("total %d\n", total);
}
