// Threads that use up the address space together cannot take what is set aside for the snapshot.
// The first to get its error ends the process.
// NO-SANITIZERS: their malloc comes before the heap's library
// RUN: %build %s && %profile-heap AUTOPROF_NAME=n MALLOC_ARENA_MAX=1 %t 6 4000 2>&1 | FileCheck %s --implicit-check-not=stops
// RUN: cat %t.out/*/n-oom-0/*.memory.txt | FileCheck %s --check-prefix=TEXT
// RUN: rm -r %t.out && %profile-heap AUTOPROF_NAME=n AUTOPROF_NATIVE_STACKS=1 %t 6 4000 2>&1 | FileCheck %s --implicit-check-not=stops
// Most of these get no queue of their own.
// RUN: rm -r %t.out && %profile-heap AUTOPROF_NAME=n MALLOC_ARENA_MAX=1 %t 80 4000
// RUN: cat %t.out/*/n-oom-0/*.memory.txt | FileCheck %s --check-prefix=TEXT
// CHECK:      out of memory: host could not give 3.91 KiB (4000 bytes) to "hoard" in step#0
// CHECK-NEXT: saved {{.*}}/n-oom-0/{{.*}}.memory.txt
// CHECK-NEXT: saved {{.*}}/n-oom-0/{{.*}}.memory.pickle
// TEXT:      Live now on host
// TEXT-NEXT: hoard {{.*}} MiB
#include <pthread.h>
#include <unistd.h>

#include <cstdlib>
#include <thread>

#include "Inputs/limit.h"

pthread_barrier_t limited;

[[autoprof::range]] void hoard(size_t size) {
  while (malloc(size)) {
  }
  _exit(0);
}

[[autoprof::step]] void step(int threads, size_t size) {
  pthread_barrier_init(&limited, nullptr, threads + 1);
  while (threads-- > 0) {
    std::thread([size] {
      pthread_barrier_wait(&limited);
      hoard(size);
    }).detach();
  }
  allowOnly(30 << 20);
  pthread_barrier_wait(&limited);
  pause();
}

int main(int, char** argv) {
  step(atoi(argv[1]), atoi(argv[2]));
}
