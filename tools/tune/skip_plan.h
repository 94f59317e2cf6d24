#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tune/workload.h"

namespace autoprof {

/// Which functions to skip. Overheads are fractions of the time of the thread that suffers most.
struct SkipPlan {
  struct Entry {
    std::string name;
    uint64_t calls = 0;
    double time = 0;
  };

  std::vector<Entry> skipped;      ///< one for each rule, the most calls first
  std::vector<Entry> kept;         ///< the most time first
  std::vector<Entry> unskippable;  ///< those of `kept` that no rule can take, the most calls first
  double budget = 0;
  double overheadBefore = 0;
  double overheadAfter = 0;
};

/// Keeps the functions with the most time in each call, as far as the budget reaches.
SkipPlan planSkips(const Workload& workload, double budget);

}  // namespace autoprof
