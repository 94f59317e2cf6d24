// glibc frees the remains of old threads on a thread that has run its last exit handler. Each of
// those must not keep a queue for good.
// NO-SANITIZERS: their malloc comes before the heap's library
// RUN: %clang -O1 -pthread %s -o %t && %profile-heap %t | FileCheck %s
// CHECK: bounded
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

enum { kThreads = 16, kStackBytes = 8 << 20 };

static pthread_barrier_t allStarted;

static void* meet(void* nothing) {
  pthread_barrier_wait(&allStarted);
  return nothing;
}

static long statusField(const char* pattern) {
  FILE* status = fopen("/proc/self/status", "r");
  char line[256];
  long value = 0;
  while (fgets(line, sizeof line, status)) sscanf(line, pattern, &value);
  fclose(status);
  return value;
}

static long mappedKibAfter(int rounds) {
  const long usualThreads = statusField("Threads: %ld");
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  while (rounds-- > 0) {
    pthread_t thread;
    for (int i = 0; i < kThreads; ++i) pthread_create(&thread, &attributes, meet, NULL);
    pthread_barrier_wait(&allStarted);
    while (statusField("Threads: %ld") > usualThreads) usleep(100);
  }
  return statusField("VmData: %ld");
}

int main(void) {
  pthread_barrier_init(&allStarted, NULL, kThreads + 1);
  const long before = mappedKibAfter(2);
  const long grown = mappedKibAfter(60) - before;
  printf("%s: %ld KiB\n", grown < 40L * 1024 ? "bounded" : "grows", grown);
}
