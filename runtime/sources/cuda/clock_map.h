// From CUPTI's clock, which is the date and so can drift and be set, to the trace's.
#pragma once

#include <deque>
#include <vector>

#include "log/clock.h"

namespace autoprof::cuda {

/// One moment on both clocks.
struct ClockPair {
  Ticks ticks = 0;
  Nanos stamp = 0;
};

class ClockMap {
 public:
  /// The pairs are in the order in which they were taken. Without any, stamps stay as they are.
  /// Drift below `tolerance` is ignored, so that durations stay exactly as CUPTI measured them.
  ClockMap(const std::deque<ClockPair>& pairs, const TimeBase& window, Nanos tolerance);

  /// A clock that was set back shows some stamps twice; `near`, a time of the trace, chooses.
  Nanos toTrace(Nanos stamp, Nanos near) const;

 private:
  struct Point {
    Nanos stamp = 0;
    Nanos time = 0;
  };
  /// A stretch in which nobody set the clock.
  struct Era {
    std::vector<Point> points;
    Nanos lastSeen = 0;
  };

  static Nanos interpolate(const std::vector<Point>& points, Nanos stamp);

  std::vector<Era> eras_;
};

}  // namespace autoprof::cuda
