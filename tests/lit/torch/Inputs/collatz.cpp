// An operator without tensors, as their headers take long to compile.
#include <torch/library.h>

[[autoprof::range]] static int64_t halve(int64_t number) {
  return number / 2;
}

[[autoprof::range]] static int64_t triple(int64_t number) {
  return 3 * number + 1;
}

static int64_t collatz(int64_t number) {
  for (int turn = 0; turn < 5; ++turn) number = number % 2 == 0 ? halve(number) : triple(number);
  return number;
}

TORCH_LIBRARY(sample, library) {
  library.def("collatz", collatz);
}
