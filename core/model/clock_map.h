// From the clock of GPU records, which is the date and so can drift and be set, to the trace's.
#pragma once

#include <vector>

#include "format/gpu_records.h"

namespace autoprof {

class ClockMap {
 public:
  /// The pairs are in the order in which they were taken. Without any, stamps stay as they are.
  /// Drift below `tolerance` is ignored, so that durations stay exactly as CUPTI measured them.
  ClockMap(const std::vector<ClockPairRecord>& pairs, const TimeBase& window, Nanos tolerance);

  /// A clock that was set back shows some stamps twice; `near`, a time of the trace, chooses.
  Nanos toTrace(Stamp stamp, Nanos near) const;

  bool wasSet() const { return eras_.size() > 1; }

 private:
  struct Point {
    Stamp stamp = 0;
    Nanos time = 0;
  };
  /// A stretch in which nobody set the clock.
  struct Era {
    std::vector<Point> points;
    Nanos lastSeen = 0;
  };

  static Nanos interpolate(const std::vector<Point>& points, Stamp stamp);

  std::vector<Era> eras_;
};

}  // namespace autoprof
