// Calls a function with the body that BENCH_BODY names, for callgrind to count.
//
//   bodies-NAME 1 CALLS 1

#include <array>
#include <cstdlib>
#include <string>
#include <string_view>

namespace {

constexpr int kLength = 64;

[[gnu::noinline]] float work(float* values, int index) {
  asm volatile("" : "+r"(index) : : "memory");
  return values[index];
}

namespace body {

[[gnu::noinline]] float leaf(float* values, int count) {
  values[1] = 0;
  return values[0] * values[count - 1];
}

/// The typical one: it keeps its arguments across calls, and uses their results.
[[gnu::noinline]] float calls(float* values, int count) {
  const float first = work(values, 0);
  return first + work(values, count - 1);
}

[[gnu::noinline]] float loop(float* values, int count) {
  for (int i = 0; i < count; ++i) values[i] = 0.5F * values[i] + 1;
  return values[0];
}

}  // namespace body

[[gnu::noinline]] void callRepeatedly(float (*function)(float*, int), long calls) {
  std::array<float, kLength> values{};
  for (long i = 0; i < calls; ++i) function(values.data(), kLength);
}

}  // namespace

int main(int argc, char** argv) {
  const char* variable = std::getenv("BENCH_BODY");
  if (argc != 4 || !variable) return 2;
  const std::string_view name = variable;
  auto* function = body::calls;
  if (name == "leaf") function = body::leaf;
  if (name == "loop") function = body::loop;
  callRepeatedly(function, std::stol(argv[2]));
}
