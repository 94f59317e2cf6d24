// The simulator keeps steady time, and shows clients CUPTI's clock, which may be wrong.
#pragma once

#include <chrono>
#include <cstdint>

#include "faults.h"

namespace cudasim {

using Time = std::chrono::steady_clock::time_point;
using Duration = std::chrono::nanoseconds;

inline Time now() {
  return std::chrono::steady_clock::now();
}

inline uint64_t cuptiStamp(Time time) {
  static const Time origin = now();
  static const Duration unixOrigin = std::chrono::system_clock::now().time_since_epoch();
  const Duration elapsed = time - origin;
  const Duration drift = elapsed * fault(Fault::ClockDriftPpm) / 1'000'000;
  const std::chrono::milliseconds offset(fault(Fault::ClockOffsetMs));
  return (unixOrigin + elapsed + drift + offset).count();
}

}  // namespace cudasim
