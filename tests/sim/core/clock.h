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

// A client's clock takes the place of CUPTI's own, for all clients, in records and in
// cuptiGetTimestamp. Nothing brings CUPTI's back.
void setClientClock(uint64_t (*clock)());
bool hasClientClock();

}  // namespace cudasim
