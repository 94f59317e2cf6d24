// A window holds every thread: an endless loop that began before it, threads that come and go, and
// one that is still inside a range at exit.
// RUN: %build -O3 %s && %profile AUTOPROF_STEPS=2:4 %t 2>&1 | FileCheck %s --check-prefix=SUMMARY
// RUN: %show-trace %t.out --collapse | FileCheck %s --implicit-check-not=tooEarly
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <thread>

std::atomic<long> polls;
std::atomic<int> inside;

[[autoprof::range]] inline void poll() {
  usleep(100);
  ++polls;
}

[[autoprof::range]] void tooEarly() {
  ++inside;
  pause();
}

[[autoprof::range]] void stuck() {
  ++inside;
  pause();
}

[[autoprof::range]] void meet(pthread_barrier_t* barrier) {
  pthread_barrier_wait(barrier);
}

template <class Body>
std::thread named(const char* name, Body body) {
  return std::thread([=] {
    pthread_setname_np(pthread_self(), name);
    body();
  });
}

[[autoprof::step]] inline void step(int number) {
  if (number == 3) named("stuck", stuck).detach();
  while (inside < (number < 3 ? 1 : 2)) usleep(100);
  pthread_barrier_t barrier;
  pthread_barrier_init(&barrier, nullptr, 2);
  std::thread helper = named("helper", [&] { meet(&barrier); });
  meet(&barrier);
  helper.join();
  for (const long seen = polls; polls < seen + 3;) usleep(100);
}

int main() {
  named("early", tooEarly).detach();
  while (inside < 1) usleep(100);
  named("poller", [] {
    while (true) poll();
  }).detach();
  for (int i = 0; i < 5; ++i) step(i);
}

// SUMMARY: Range Count Self Self % Total Wall Mean
// SUMMARY: {{^}}meet 4

// CHECK:      ProfilerStep#2
// CHECK-NEXT:   meet
// CHECK-NEXT: ProfilerStep#3
// CHECK-NEXT:   meet
// CHECK-NEXT: thread helper
// CHECK-NEXT:   meet
// CHECK-NEXT: thread helper
// CHECK-NEXT:   meet
// CHECK-NEXT: thread poller
// CHECK-NEXT:   poll x{{[0-9]+}}
// CHECK:      thread stuck
// CHECK-NEXT:   stuck (cut)
