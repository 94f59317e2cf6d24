// Times calls of one small function, as the contender that a WITH_* macro names instruments it.
//
//   calls-NAME THREADS CALLS ROUNDS
//
// Prints a line for each round: the nanoseconds of one call on the slowest thread, and the page
// faults that the threads took.

#include <pthread.h>
#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

#include "cores.h"

#if defined(WITH_RECORDING) || defined(WITH_FLIGHT)
#include <autoprof/autoprof.h>
#elif defined(WITH_NVTX)
#include <nvtx3/nvToolsExt.h>
#elif defined(WITH_XRAY)
#include <xray/xray_log_interface.h>
#endif

#if defined(WITH_IDLE) || defined(WITH_RECORDING) || defined(WITH_FLIGHT)
#define INSTRUMENTED [[autoprof::range]]
#elif defined(WITH_XRAY)
#define INSTRUMENTED [[clang::xray_always_instrument]]
#else
#define INSTRUMENTED
#endif

namespace {

[[gnu::noinline, gnu::no_instrument_function]] uint64_t work(uint64_t value) {
  asm volatile("" : "+r"(value));
  return 3 * value + 1;
}

/// What a contender without a compiler's help writes by hand at each end of a range.
[[maybe_unused, gnu::always_inline]] inline void edge([[maybe_unused]] bool begins) {
#if defined(WITH_NVTX)
  begins ? nvtxRangePushA("measured") : nvtxRangePop();
#elif defined(WITH_CLOCK) && defined(__x86_64__)
  asm volatile("rdtsc" : : : "rax", "rdx");
#elif defined(WITH_CLOCK)
  asm volatile("mrs x9, cntvct_el0" : : : "x9");
#endif
}

#if defined(WITH_SHAPES)
struct Matrix {
  long rows() const { return height; }
  long cols() const { return width; }
  long height = 32;
  long width = 64;
} input, weights;

INSTRUMENTED [[gnu::noinline]] uint64_t measured(const Matrix& input, const Matrix& weights) {
  return work(input.height + weights.width) + 1;
}

uint64_t measured(uint64_t /*value*/) {
  return measured(input, weights);
}
#else
INSTRUMENTED [[gnu::noinline]] uint64_t measured(uint64_t value) {
#if defined(WITH_ARGUMENT)
  autoprof_arg_int("batch", static_cast<int64_t>(value));
#elif defined(WITH_METRIC)
  autoprof_metric("flops", 1e6);
#endif
  edge(true);
  value = work(value) + 1;
  edge(false);
  return value;
}
#endif

/// Callgrind counts inside this function.
[[gnu::noinline]] void callRepeatedly(long calls) {
  // No call waits for the last one's result, which would hide what instrumentation adds.
  for (long i = 0; i < calls; ++i) asm volatile("" : : "r"(measured(i)));
}

#if defined(WITH_FLIGHT)
void makeCalls(long calls) {
  constexpr long kCallsInStep = 10'000;
  for (; calls > 0; calls -= kCallsInStep) {
    autoprof_next_step(nullptr);
    callRepeatedly(std::min(calls, kCallsInStep));
  }
}
#else
void makeCalls(long calls) {
  callRepeatedly(calls);
}
#endif

long pageFaults() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_minflt;
}

void runRound(int threadCount, long calls) {
  std::vector<double> nanos(threadCount);
  std::atomic<long> faults = 0;
  std::atomic<int> ready = 0;
  const auto run = [&](int index) {
    pinToAllowedCore(index);
    for (++ready; ready < threadCount;) std::this_thread::yield();
    faults -= pageFaults();
    const auto start = std::chrono::steady_clock::now();
    makeCalls(calls);
    const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
    faults += pageFaults();
    nanos[index] = time.count() / static_cast<double>(calls);
  };

  std::vector<std::thread> threads;
  threads.reserve(threadCount);
  for (int index = 0; index < threadCount; ++index) threads.emplace_back(run, index);
  for (std::thread& thread : threads) thread.join();
  std::printf("%f %ld\n", *std::max_element(nanos.begin(), nanos.end()), faults.load());
}

#if defined(WITH_XRAY)
/// The buffers hold a whole round, as autoprof's do.
void startFlightRecorder() {
  const char* options = "func_duration_threshold_us=0:buffer_size=262144:buffer_max=256";
  if (__xray_log_select_mode("xray-fdr") != XRAY_REGISTRATION_OK ||
      __xray_log_init_mode("xray-fdr", options) != XRAY_LOG_INITIALIZED ||
      __xray_patch() != SUCCESS)
    fail("XRay's flight recorder did not start");
}
#endif

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) fail("usage: calls-NAME THREADS CALLS ROUNDS");
#if defined(WITH_XRAY)
  if (std::getenv("BENCH_XRAY_RECORDS")) startFlightRecorder();
#endif
  for (int round = std::stoi(argv[3]); round > 0; --round) {
#if defined(WITH_RECORDING)
    // Each round is a window. The next begins once this one is saved and its chunks are free.
    autoprof_capture* window = autoprof_capture_begin("round", nullptr, 0);
    runRound(std::stoi(argv[1]), std::stol(argv[2]));
    if (autoprof_capture_end(window) == 0) fail("nothing was recorded");
    autoprof_capture_free(window);
#else
    runRound(std::stoi(argv[1]), std::stol(argv[2]));
#endif
  }
#if defined(WITH_FLIGHT)
  // The last step turns out slow, so that a trace shows what was kept.
  if (std::getenv("BENCH_STALLS")) std::this_thread::sleep_for(std::chrono::seconds(1));
  autoprof_finish_step(nullptr);
#endif
}
