// The simulator keeps steady time, and shows clients CUPTI's clock, which may be wrong.
#pragma once

#include <chrono>
#include <cstdint>

namespace cudasim {

using Time = std::chrono::steady_clock::time_point;
using Duration = std::chrono::nanoseconds;

inline Time now() {
  return std::chrono::steady_clock::now();
}

uint64_t cuptiStamp(Time time);

}  // namespace cudasim
