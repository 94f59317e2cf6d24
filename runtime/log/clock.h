// The recorder's clock.
#pragma once

#include <ctime>

#include "format/time_base.h"

namespace autoprof {

/// Whether the CPU's counter runs evenly and agrees between cores. Set once, by `chooseClock`.
extern bool cycleCounterIsSafe;
void chooseClock();

inline Ticks readCycleCounter() {
#if defined(__x86_64__)
  return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
  Ticks ticks = 0;
  asm volatile("mrs %0, cntvct_el0" : "=r"(ticks));
  return ticks;
#else
  return 0;
#endif
}

Ticks readSystemClock();

/// The monotonic clock, good to a few milliseconds. It is cheap, and never a system call.
inline int64_t coarseMilliseconds() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  return time.tv_sec * 1000 + time.tv_nsec / 1'000'000;
}

inline Ticks now() {
  return cycleCounterIsSafe ? readCycleCounter() : readSystemClock();
}

ClockAnchor readAllClocks();

}  // namespace autoprof
