// The recorder's clock, and its conversion to Unix time.
#pragma once

#include <cstdint>

#include "trace/basics.h"

namespace autoprof {

using Ticks = uint64_t;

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

inline Ticks now() {
  return cycleCounterIsSafe ? readCycleCounter() : readSystemClock();
}

/// One moment on all three clocks.
struct ClockAnchor {
  Ticks ticks = 0;
  Nanos monotonic = 0;
  Nanos unixTime = 0;

  static ClockAnchor take();
};

/// A window's extent, and the line through its two ends that turns ticks into Unix time. The rate
/// comes from the monotonic clock, so setting the date inside a window bends nothing.
class TimeBase {
 public:
  TimeBase(const ClockAnchor& start, const ClockAnchor& end);

  /// Also for ticks a little outside the window.
  Nanos toNanos(Ticks ticks) const {
    const auto elapsed = static_cast<double>(static_cast<int64_t>(ticks - startTicks_));
    return start_ + static_cast<Nanos>(elapsed * nanosPerTick_);
  }
  Ticks startTicks() const { return startTicks_; }
  Ticks endTicks() const { return endTicks_; }
  Nanos start() const { return start_; }
  Nanos end() const { return toNanos(endTicks_); }

 private:
  Ticks startTicks_;
  Ticks endTicks_;
  Nanos start_;
  double nanosPerTick_ = 1;
};

}  // namespace autoprof
