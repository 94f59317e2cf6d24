// From the recorder's clock to Unix time.
#pragma once

#include <algorithm>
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
      : startTicks_(start.ticks),
        endTicks_(end.ticks),
        start_(start.unixTime),
        monotonicStart_(start.monotonic) {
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
  /// For ticks that may lie anywhere, as those of a damaged file do.
  Nanos toNanosWithinReach(Ticks ticks) const {
    constexpr double kReach = 0x1p58;
    const auto elapsed = static_cast<double>(static_cast<int64_t>(ticks - startTicks_));
    return start_ + static_cast<Nanos>(std::clamp(elapsed * nanosPerTick_, -kReach, kReach));
  }
  /// Rounded down. A time after the window gives its end.
  Ticks toTicks(Nanos time) const {
    if (time >= end()) return endTicks_;
    return startTicks_ + static_cast<Ticks>(static_cast<double>(std::max<Nanos>(time - start_, 0)) /
                                            nanosPerTick_);
  }
  /// For a time of the monotonic clock. One outside the window gives its nearer end.
  Nanos fromMonotonic(Nanos time) const {
    return start_ + std::min(std::max(time, monotonicStart_) - monotonicStart_, end() - start_);
  }
  bool contains(Ticks ticks) const { return ticks >= startTicks_ && ticks <= endTicks_; }
  Ticks startTicks() const { return startTicks_; }
  Ticks endTicks() const { return endTicks_; }
  Nanos start() const { return start_; }
  Nanos end() const { return toNanos(endTicks_); }

 private:
  Ticks startTicks_;
  Ticks endTicks_;
  Nanos start_;
  Nanos monotonicStart_;
  double nanosPerTick_ = 1;
};

}  // namespace autoprof
