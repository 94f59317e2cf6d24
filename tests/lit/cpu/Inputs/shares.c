// Runs functions for known times, and prints each one's own measure of that.
#include <math.h>
#include <unistd.h>

#include "work.h"

static double inHeavy, inInlined, inLate, inOld;
static atomic_int stepsBegun;
static volatile double angle = 1e5;

__attribute__((noinline)) static void heavy(void) {
  RUN_FOR(150000);
}

__attribute__((always_inline)) static inline void inlined(void) {
  RUN_FOR(50000);
}

[[autoprof::range]] __attribute__((noinline)) static void forward(void) {
  const double start = runningTime();
  heavy();
  const double middle = runningTime();
  inlined();
  inHeavy += middle - start;
  inInlined += runningTime() - middle;
}

[[autoprof::range]] static void trigonometry(void) {
  for (const double end = runningTime() + 30000; runningTime() < end;) {
    for (int i = 0; i < 20000; ++i) angle = 1e5 + sin(angle);
  }
}

// One thread is born in the step, and one before the window. Neither enters a range.
__attribute__((noinline)) static void* late(void* unused) {
  pthread_setname_np(pthread_self(), "worker");
  RUN_FOR(80000);
  inLate += runningTime();
  return unused;
}

__attribute__((noinline)) static void* old(void* unused) {
  pthread_setname_np(pthread_self(), "worker");
  while (stepsBegun < 2) usleep(1000);
  const double start = runningTime();
  RUN_FOR(100000);
  inOld = runningTime() - start;
  return unused;
}

[[autoprof::step]] static void step(pthread_t older) {
  if (stepsBegun++ == 0) return;
  pthread_t thread;
  pthread_create(&thread, NULL, late, NULL);
  forward();
  trigonometry();
  pthread_join(thread, NULL);
  if (stepsBegun == 3) pthread_join(older, NULL);
}

int main(void) {
  pthread_t older;
  pthread_create(&older, NULL, old, NULL);
  for (int i = 0; i < 4; ++i) step(older);
  printf("{\"heavy\": %f, \"inlined\": %f, \"late\": %f, \"old\": %f}\n", inHeavy, inInlined,
         inLate, inOld);
}
