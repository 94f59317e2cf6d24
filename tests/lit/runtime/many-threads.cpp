// A thousand threads come and go, a hundred at a time, and fit a buffer that has no chunk for each.
// Their ranges are kept to the last, in the destructors of their thread-local objects.
// RUN: %build %s && %profile AUTOPROF_STEPS=0:10 AUTOPROF_BUFFER_MB=16 %t
// RUN: %show-trace %t.out | FileCheck %s
// CHECK: lost: none
// CHECK-COUNT-1000: {{^thread worker[0-9]+[[:space:]]  work[[:space:]]  Local::~Local$}}
#include <pthread.h>

#include <string>
#include <thread>
#include <vector>

struct Local {
  [[autoprof::range]] ~Local() {}
};

[[autoprof::range]] void work(int number, pthread_barrier_t* allAlive) {
  thread_local const Local local;
  pthread_setname_np(pthread_self(), ("worker" + std::to_string(number)).c_str());
  pthread_barrier_wait(allAlive);
}

[[autoprof::step]] void step(int first) {
  pthread_barrier_t allAlive;
  pthread_barrier_init(&allAlive, nullptr, 100);
  std::vector<std::thread> threads;
  for (int i = 0; i < 100; ++i) threads.emplace_back(work, first + i, &allAlive);
  for (std::thread& thread : threads) thread.join();
}

int main() {
  for (int first = 0; first < 1000; first += 100) step(first);
}
