// loop STEPS CALLS: each step calls two functions that share one name, CALLS times in all.

#include <stdio.h>
#include <stdlib.h>

__attribute__((autoprof_range("layer"))) static int even(int value) {
  return value + 2;
}

__attribute__((autoprof_range("layer"))) static int odd(int value) {
  return value + 1;
}

__attribute__((autoprof_step("train"))) static int train(int value, int calls) {
  for (int i = 0; i < calls; ++i) value = i % 2 ? odd(value) : even(value);
  return value;
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  int value = 0;
  for (int step = atoi(argv[1]); step > 0; --step) value = train(value, atoi(argv[2]));
  printf("result %d\n", value);
  return 0;
}
