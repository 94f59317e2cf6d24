#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "format/basics.h"

namespace autoprof {

/// A set of stretches of time, which may overlap.
class Intervals {
 public:
  struct Extent {
    Nanos span = 0;     ///< from the first start to the last end
    Nanos covered = 0;  ///< inside at least one
  };

  void add(Nanos start, Nanos end) { intervals_.emplace_back(start, end); }
  void add(const Intervals& other) {
    intervals_.insert(intervals_.end(), other.intervals_.begin(), other.intervals_.end());
  }

  Extent measure() {
    if (intervals_.empty()) return {};
    std::sort(intervals_.begin(), intervals_.end());
    Nanos covered = 0;
    Nanos reached = intervals_.front().first;
    for (const auto& [start, end] : intervals_) {
      if (end <= reached) continue;
      covered += end - std::max(start, reached);
      reached = end;
    }
    return {reached - intervals_.front().first, covered};
  }

 private:
  std::vector<std::pair<Nanos, Nanos>> intervals_;
};

}  // namespace autoprof
