// A slow step gets its cause even past the steps for which a Profile keeps each range's share.
//
// REQUIRES: plugin, slow
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %clang %plugin %s -o program
// RUN: env AUTOPROF_STEPS=0: AUTOPROF_ACTIVITIES=cpu AUTOPROF_QUIET=1 ./program
// RUN: %autoprof report | FileCheck %s
// CHECK: Outlier step: step#110000 took {{.*}} "reload" took
//
// A pipe cannot be read twice.
// RUN: cat autoprof-out/*/*/*.json.gz | %autoprof report - | FileCheck %s --check-prefix=PIPE
// PIPE: Outlier step: step#110000 took {{.*}} The range that caused it is unknown

#include <unistd.h>

#define RANGE(name)                                                  \
  __attribute__((autoprof_range, noinline)) static void name(void) { \
    __asm__ volatile("");                                            \
  }
RANGE(a)
RANGE(b)
RANGE(c)
RANGE(d)
RANGE(e)
RANGE(f)
RANGE(g)
RANGE(h)
RANGE(i)

__attribute__((autoprof_range)) static void reload(void) {
  sleep(3);
}

__attribute__((autoprof_step)) static void step(int number) {
  a(), b(), c(), d(), e(), f(), g(), h(), i();
  if (number == 110000) reload();
}

int main(void) {
  for (int number = 0; number < 110010; ++number) step(number);
}
