#include "clock.h"

#include "faults.h"

namespace cudasim {

uint64_t cuptiStamp(Time time) {
  static const Time origin = now();
  static const Duration unixOrigin = std::chrono::system_clock::now().time_since_epoch();
  const Duration elapsed = time - origin;
  const Duration drift = elapsed * fault(Fault::ClockDriftPpm) / 1'000'000;
  const std::chrono::milliseconds offset(fault(Fault::ClockOffsetMs));
  return (unixOrigin + elapsed + drift + offset).count();
}

}  // namespace cudasim
