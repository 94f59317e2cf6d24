// The source of library.o, which becomes a shared library. It has every spelling of a mark.
#include <autoprof/attributes.h>

namespace nn {

struct Matrix {
  int height;
  int rows() const { return height; }
  int cols() const { return 8; }
};

struct Linear {
  const char* name() const { return "fc1"; }
  [[autoprof::range]] int forward(const Matrix& x, int heads) const { return x.height * heads; }
};

struct AUTOPROF_RANGE_NAMED("Loss") Loss {
  int compute() { return 1; }
  [[autoprof::skip]] int skipped() { return 2; }
  AUTOPROF_SKIP int skippedToo() { return 3; }
  __attribute__((autoprof_skip)) int skippedAsWell() { return 4; }
};

__attribute__((autoprof_range("fail"))) void fail() {
  throw 5;
}

[[autoprof::capture]] void profileOne() {}
__attribute__((autoprof_capture)) void profileTwo() {}
AUTOPROF_CAPTURE void profileThree() {}

[[autoprof::step("inner")]] void stepOne() {}
__attribute__((autoprof_step("inner"))) void stepTwo() {}

}  // namespace nn

extern "C" [[autoprof::range("model")]] int runModel(int rows) {
  int sum = nn::Linear().forward({rows}, 2);
  nn::Loss loss;
  sum += loss.compute();
  sum += loss.skipped() + loss.skippedToo() + loss.skippedAsWell();
  try {
    nn::fail();
  } catch (int thrown) {
    sum += thrown;
  }
  nn::profileOne();
  nn::profileTwo();
  nn::profileThree();
  nn::stepOne();
  nn::stepTwo();
  return sum;
}
