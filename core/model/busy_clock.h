#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "model/coverage.h"

namespace autoprof {

/// A clock that runs only while some work does. It is read at moments that are chosen beforehand,
/// so that it keeps nothing of the work.
class BusyClock {
 public:
  struct Reading {
    Nanos time = 0;
    Nanos busy = 0;  ///< before that time

    bool operator<(const Reading& other) const { return time < other.time; }
  };

  /// Only before the first work.
  void planReading(Nanos time) { readings_.push_back({time, 0}); }

  /// Work must come by its start. Returns the reading at its end.
  Reading add(Nanos start, Nanos end) {
    readUntil(start);
    work_.add(start, end);
    return read(end);
  }

  /// After the last work. `more` is a reading that `add` returned.
  void finish(const Reading& more) {
    readUntil(INT64_MAX);
    readings_.insert(std::upper_bound(readings_.begin(), readings_.end(), more), more);
  }

  /// Both times must have a reading, unless there was no work.
  Nanos idleBetween(Nanos from, Nanos to) const {
    return std::max<Nanos>(to - from - (busyBefore(to) - busyBefore(from)), 0);
  }

  bool hasBegun() const { return hasBegun_; }
  const Coverage& work() const { return work_; }

 private:
  /// The time must not be before the start of the latest work, from which on there is no pause.
  Reading read(Nanos time) const {
    return {time, work_.covered() - std::clamp<Nanos>(work_.end() - time, 0, work_.covered())};
  }

  void readUntil(Nanos time) {
    if (!std::exchange(hasBegun_, true)) std::sort(readings_.begin(), readings_.end());
    for (; next_ < readings_.size() && readings_[next_].time <= time; ++next_)
      readings_[next_] = read(readings_[next_].time);
  }

  Nanos busyBefore(Nanos time) const {
    const auto reading = std::lower_bound(readings_.begin(), readings_.end(), Reading{time, 0});
    return reading == readings_.end() ? work_.covered() : reading->busy;
  }

  Coverage work_;
  std::vector<Reading> readings_;
  size_t next_ = 0;
  bool hasBegun_ = false;
};

}  // namespace autoprof
