// Times the same arithmetic in a window and after it. Run it with steps=1.
//
// Prints the two times in milliseconds.

#include <autoprof/autoprof.h>

#include <chrono>
#include <cstdint>
#include <cstdio>

namespace {

/// Each multiplication waits for the last, so a neighbour on the core hardly changes the time.
[[autoprof::step, gnu::noinline]] double timeWork(uint64_t count) {
  const auto start = std::chrono::steady_clock::now();
  for (uint64_t value = 3; count > 0; --count) asm volatile("" : "=r"(value) : "0"(value * value));
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

}  // namespace

int main() {
  // The clock speed wanders, and in short runs the contenders get nearly the same.
  constexpr uint64_t kCount = 50'000'000;
  timeWork(kCount / 10);
  const double inside = timeWork(kCount);
  autoprof_flush();
  std::printf("%f %f\n", inside, timeWork(kCount));
}
