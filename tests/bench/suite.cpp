// Repeats the GoogleTest tests that it is compiled with, and prints the nanoseconds of each pass.

#include <gtest/gtest.h>

#include <chrono>
#include <cstdio>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;

std::vector<Clock::time_point> passStarts;

class PassTimer : public testing::EmptyTestEventListener {
 public:
  void OnTestIterationStart(const testing::UnitTest& /*tests*/, int /*pass*/) override {
    passStarts.push_back(Clock::now());
  }
};

}  // namespace

int main(int count, char** words) {
  testing::InitGoogleTest(&count, words);
  testing::UnitTest::GetInstance()->listeners().Append(new PassTimer);
  const int status = RUN_ALL_TESTS();
  for (size_t pass = 1; pass < passStarts.size(); ++pass) {
    const std::chrono::duration<double, std::nano> time = passStarts[pass] - passStarts[pass - 1];
    std::printf("pass: %.0f\n", time.count());
  }
  return status;
}
