// From the recorder's clock to Unix time.
#pragma once

#include <cstdint>

#include "format/basics.h"

namespace autoprof {

using Ticks = uint64_t;

/// One moment on all three clocks.
struct ClockAnchor {
  Ticks ticks = 0;
  Nanos monotonic = 0;
  Nanos unixTime = 0;
};

/// A window's extent, and the line through its two ends that turns ticks into Unix time. The rate
/// comes from the monotonic clock, so setting the date inside a window bends nothing.
class TimeBase {
 public:
  TimeBase(const ClockAnchor& start, const ClockAnchor& end)
      : startTicks_(start.ticks), endTicks_(end.ticks), start_(start.unixTime) {
    if (end.ticks > start.ticks) {
      nanosPerTick_ = static_cast<double>(end.monotonic - start.monotonic) /
                      static_cast<double>(end.ticks - start.ticks);
    }
  }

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
