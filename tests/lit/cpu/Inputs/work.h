// Work, and the kernel's own counts of it, with which the tests compare what autoprof reports.
#pragma once

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

// It is a macro, so that samples fall in the function and on the line that use it.
#define SPIN(count)                                                  \
  for (unsigned long spins = 0, value = 1; spins < (count); ++spins) \
  __asm__ volatile("" : "=r"(value) : "0"(value * value + spins))

static inline double microseconds(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return (double)time.tv_sec * 1e6 + (double)time.tv_nsec / 1e3;
}

static inline double runningTime(void) {
  return microseconds(CLOCK_THREAD_CPUTIME_ID);
}

static inline double readyTime(void) {
  char text[64] = "";
  FILE* file = fopen("/proc/thread-self/schedstat", "r");
  if (!file) return 0;
  char* ready = fgets(text, sizeof text, file) ? strchr(text, ' ') : NULL;
  fclose(file);
  return ready ? strtod(ready, NULL) / 1e3 : 0;
}

#define RUN_FOR(micros) \
  for (const double end = runningTime() + (micros); runningTime() < end;) SPIN(100000)

/// Later threads inherit the core.
static inline void keepToOneCore(void) {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  CPU_SET(sched_getcpu(), &cores);
  sched_setaffinity(0, sizeof cores, &cores);
}

static atomic_int rivalMayRun;

/// Keeps its core busy while `rivalMayRun` is set.
static inline void* rival(void* unused) {
  pthread_setname_np(pthread_self(), "rival");
  while (rivalMayRun) SPIN(1000);
  return unused;
}
