// Runs argv[1] training steps, with a validation step after every fourth, and prints a result.
#include <stdio.h>
#include <stdlib.h>

static long total;

__attribute__((autoprof_range)) static void work(int step) {
  total += step;
}

__attribute__((autoprof_step("train"))) static void train(int step) {
  work(step);
}

__attribute__((autoprof_step("validate"))) static void validate(void) {
  work(0);
}

int main(int argc, char** argv) {
  const long steps = argc > 1 ? strtol(argv[1], NULL, 10) : 10;
  for (int step = 0; step < steps; ++step) {
    train(step);
    if (step % 4 == 3) validate();
  }
  printf("result %ld\n", total);
  return 0;
}
