// The host may replace operator new, cancel its threads and start without stderr.
// NO-TSAN: it defines operator new itself
// RUN: %build %s && %profile AUTOPROF_STEPS=1: %t | FileCheck %s
// RUN: %show-trace %t.out | grep ProfilerStep | count 2
// RUN: rm -r %t.out && sh -c '%profile AUTOPROF_STEPS=1: %t %t.data 2>&-' | FileCheck %s
// RUN: count 0 < %t.data
// CHECK: cancelled 1, allocations 0
#include <fcntl.h>
#include <pthread.h>

#include <cstdio>
#include <cstdlib>
#include <new>

int allocations = 0;

void* operator new(std::size_t size) {
  ++allocations;
  return std::malloc(size);
}

[[autoprof::step]] void step() {}

void* cancelledWorker(void* /*unused*/) {
  pthread_cancel(pthread_self());
  step();
  pthread_testcancel();
  return nullptr;
}

int main(int argc, char** argv) {
  if (argc > 1 && open(argv[1], O_WRONLY | O_CREAT | O_TRUNC, 0600) != 2) return 1;
  step();
  pthread_t worker{};
  void* result = nullptr;
  pthread_create(&worker, nullptr, cancelledWorker, nullptr);
  pthread_join(worker, &result);
  step();
  std::printf("cancelled %d, allocations %d\n", result == PTHREAD_CANCELED, allocations);
}
