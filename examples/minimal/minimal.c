// The smallest useful profile: one step function and two ranges.
//
//   clang -O2 -fplugin=libautoprof.so minimal.c -o minimal
//   AUTOPROF_STEPS=5:8 ./minimal

#include <stdio.h>

enum { kCells = 100000, kSteps = 20 };

static double heat[kCells];

__attribute__((autoprof_range)) static void diffuse(void) {
  for (int i = 1; i < kCells - 1; ++i) heat[i] = (heat[i - 1] + heat[i] + heat[i + 1]) / 3;
}

__attribute__((autoprof_range("total heat"))) static double total(void) {
  double sum = 0;
  for (int i = 0; i < kCells; ++i) sum += heat[i];
  return sum;
}

__attribute__((autoprof_step)) static double advance(void) {
  diffuse();
  return total();
}

int main(void) {
  for (int i = 1; i < kCells - 1; ++i) heat[i] = 1;
  double left = 0;
  for (int step = 0; step < kSteps; ++step) left = advance();
  printf("heat left in the rod: %.1f\n", left);
  return 0;
}
