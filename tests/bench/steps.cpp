// Times empty steps that no window wants, all of one kind, or as many reads of the clock.
//
//   steps clock|attribute|api|next THREADS STEPS
//
// Prints the nanoseconds of one on the slowest thread.

#include <autoprof/autoprof.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "cores.h"

namespace {

[[gnu::noinline]] void readClock() {
#if defined(__x86_64__)
  asm volatile("rdtsc" : : : "rax", "rdx");
#else
  asm volatile("mrs x9, cntvct_el0" : : : "x9");
#endif
}

[[gnu::noinline]] [[autoprof::step("request")]] void byAttribute() {
  asm volatile("");
}

[[gnu::noinline]] void byApi() {
  autoprof_step_end(autoprof_step_begin("request"));
}

[[gnu::noinline]] void byNextStep() {
  autoprof_next_step("request");
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> forms{
      {"clock", readClock}, {"attribute", byAttribute}, {"api", byApi}, {"next", byNextStep}};
  if (argc != 4 || !forms.count(argv[1]))
    fail("usage: steps clock|attribute|api|next THREADS STEPS");
  void (*const step)() = forms.at(argv[1]);
  const int threadCount = std::stoi(argv[2]);
  const long steps = std::stol(argv[3]);

  std::vector<double> nanos(threadCount);
  std::atomic<int> ready = 0;
  const auto run = [&](int index) {
    pinToAllowedCore(index);
    for (++ready; ready < threadCount;) std::this_thread::yield();
    const auto start = std::chrono::steady_clock::now();
    for (long i = 0; i < steps; ++i) step();
    const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
    nanos[index] = time.count() / static_cast<double>(steps);
  };
  std::vector<std::thread> threads;
  threads.reserve(threadCount);
  for (int index = 0; index < threadCount; ++index) threads.emplace_back(run, index);
  for (std::thread& thread : threads) thread.join();
  std::printf("%f\n", *std::max_element(nanos.begin(), nanos.end()));
}
