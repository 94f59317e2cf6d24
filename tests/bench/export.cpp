// Records one step of many ranges, with 128 names and uneven times, and measures its end.
//
//   AUTOPROF_STEPS=0 export RANGES

#include <autoprof/autoprof.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <random>
#include <string>
#include <utility>

namespace {

using Clock = std::chrono::steady_clock;

template <int Number>
[[autoprof::range]] void layer(unsigned spins) {
  for (unsigned i = 0; i < spins; ++i) asm volatile("");
}

template <int... Numbers>
constexpr auto makeLayers(std::integer_sequence<int, Numbers...> /*numbers*/) {
  return std::array{&layer<Numbers>...};
}

void callLayers(long ranges) {
  constexpr auto kLayers = makeLayers(std::make_integer_sequence<int, 128>());
  std::mt19937 random;  // NOLINT(bugprone-random-generator-seed): every run does the same work
  for (long i = 0; i < ranges; ++i) kLayers[random() % kLayers.size()](random() % 256);
}

/// A size from /proc/self/status.
double bytesOf(const std::string& field) {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != field;) {
  }
  double kibibytes = 0;
  status >> kibibytes;
  return 1024 * kibibytes;
}

double seconds(Clock::duration duration) {
  return std::chrono::duration<double>(duration).count();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const long ranges = std::stol(argv[1]);
  // The first ranges pay for whatever a window sets aside, which is no cost of a range.
  const long first = ranges / 8;

  const autoprof_token step = autoprof_step_begin(nullptr);
  callLayers(first);
  const double early = bytesOf("VmRSS:");
  callLayers(ranges - first);
  const double buffers = bytesOf("VmRSS:");

  const auto closing = Clock::now();
  autoprof_step_end(step);
  const auto closed = Clock::now();
  autoprof_flush();
  const auto saved = Clock::now();

  std::printf(R"({"bytes": %f, "close": %f, "export": %f, "extra": %f})",
              (buffers - early) / static_cast<double>(ranges - first), seconds(closed - closing),
              seconds(saved - closing), bytesOf("VmHWM:") - buffers);
}
