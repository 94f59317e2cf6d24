#include "model/clock_map.h"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <tuple>

namespace autoprof {
namespace {

/// Two years. No sum of times overflows if a damaged stamp is taken to lie no further away.
constexpr Nanos kFarthest = Nanos{1} << 56U;

/// Clocks that part by more than 2% and 0.1 ms between two pairs did not drift: one was set.
bool haveParted(Nanos stampsApart, Nanos timesApart) {
  return stampsApart <= 0 || std::abs(stampsApart - timesApart) > timesApart / 50 + 100'000;
}

/// A record seldom precedes the time that it is near: its launch, its start, or the record before.
Nanos distanceFrom(Nanos near, Nanos time) {
  return time >= near ? time - near : std::min(near - time, kFarthest) * 16;
}

}  // namespace

ClockMap::ClockMap(const std::vector<ClockPairRecord>& pairs, const TimeBase& window,
                   Nanos tolerance) {
  Point last;
  for (const ClockPairRecord& pair : pairs) {
    const Point point{pair.stamp, window.toNanosWithinReach(pair.ticks)};
    if (eras_.empty() || haveParted(point.stamp - last.stamp, point.time - last.time)) {
      eras_.push_back({{point}});
    }
    Era& era = eras_.back();
    const Point kept = era.points.back();
    const Nanos drift = (point.stamp - kept.stamp) - (point.time - kept.time);
    if (std::abs(drift) > tolerance) era.points.push_back(point);
    era.lastSeen = point.time;
    last = point;
  }
  if (eras_.empty()) eras_.push_back({{{window.start(), window.start()}}});
}

Nanos ClockMap::toTrace(Stamp stamp, Nanos near) const {
  if (!wasSet()) return interpolate(eras_[0].points, stamp);
  // An era can reach as far as its neighbours' nearest pairs. Take one that holds its own answer.
  constexpr Nanos kFar = std::numeric_limits<Nanos>::max();
  std::tuple<Nanos, Nanos, Nanos> best{kFar, kFar, stamp};
  for (size_t i = 0; i < eras_.size(); ++i) {
    const Nanos time = interpolate(eras_[i].points, stamp);
    const Nanos early = i > 0 ? eras_[i - 1].lastSeen - time : 0;
    const Nanos late = i + 1 < eras_.size() ? time - eras_[i + 1].points.front().time : 0;
    best = std::min(best, {std::max({early, late, Nanos{0}}), distanceFrom(near, time), time});
  }
  return std::get<2>(best);
}

Nanos ClockMap::interpolate(const std::vector<Point>& points, Stamp stamp) {
  const auto after = std::upper_bound(points.begin(), points.end(), stamp,
                                      [](Nanos value, Point point) { return value < point.stamp; });
  const Point& from = after == points.begin() ? points.front() : after[-1];
  if (after == points.begin() || after == points.end()) {
    return from.time + std::clamp(stamp - from.stamp, -kFarthest, kFarthest);
  }
  const double rate =
      static_cast<double>(after->time - from.time) / static_cast<double>(after->stamp - from.stamp);
  return from.time + static_cast<Nanos>(static_cast<double>(stamp - from.stamp) * rate);
}

}  // namespace autoprof
