#pragma once

#include <algorithm>
#include <cstdint>

#include "format/basics.h"

namespace autoprof {

/// Measures the union of stretches of time, which may overlap and must come by their start.
class Coverage {
 public:
  void add(Nanos start, Nanos end) {
    if (isEmpty_) first_ = reached_ = start;
    isEmpty_ = false;
    if (end <= reached_) return;
    covered_ += end - std::max(start, reached_);
    reached_ = end;
  }

  /// From the first start to the last end.
  Nanos span() const { return reached_ - first_; }
  Nanos end() const { return reached_; }
  Nanos covered() const { return covered_; }

 private:
  bool isEmpty_ = true;
  Nanos first_ = 0;
  Nanos reached_ = 0;
  Nanos covered_ = 0;
};

}  // namespace autoprof
