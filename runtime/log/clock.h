// The recorder's clock.
#pragma once

#include <ctime>

#include "format/time_base.h"

namespace autoprof {

inline Nanos toNanos(const timespec& time) {
  return time.tv_sec * Nanos{1'000'000'000} + time.tv_nsec;
}

/// Whether the CPU's counter runs evenly and agrees between cores. Set once, by `chooseClock`.
extern bool cycleCounterIsSafe;
void chooseClock();

/// The two halves of a time. x86 gives them apart, and the hot path never joins them.
struct SplitTicks {
  uint64_t high;
  uint64_t low;
};

inline SplitTicks readCycleCounter() {
  SplitTicks ticks{};
#if defined(__x86_64__)
  asm volatile("rdtsc" : "=d"(ticks.high), "=a"(ticks.low));
#elif defined(__aarch64__)
  asm volatile("mrs %0, cntvct_el0" : "=r"(ticks.low));
  ticks = {ticks.low >> 32U, ticks.low & UINT32_MAX};
#endif
  return ticks;
}

Ticks readSystemClock();

/// The monotonic clock, good to a few milliseconds. It is cheap, and never a system call.
inline int64_t coarseMilliseconds() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  return time.tv_sec * 1000 + time.tv_nsec / 1'000'000;
}

inline Ticks now() {
  if (!cycleCounterIsSafe) return readSystemClock();
  const SplitTicks ticks = readCycleCounter();
  return ticks.high << 32U | ticks.low;
}

ClockAnchor readAllClocks();

}  // namespace autoprof
