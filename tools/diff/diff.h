// What changed between two recordings, step for step.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "format/basics.h"

namespace autoprof {

/// The median time in a step, on each side.
struct Change {
  Nanos before = 0;
  Nanos after = 0;
  Nanos noise = 0;        ///< a smaller difference may be chance
  Nanos ofFastSteps = 0;  ///< the difference between the lower quartiles

  Nanos difference() const { return after - before; }
};

enum class Verdict : uint8_t { Same, Unsure, Slower, Faster, New, Gone };

struct DiffRow {
  std::string name;
  Change total;
  Change self;             ///< of a range; a kernel's is its total
  double callsBefore = 0;  ///< in a step
  double callsAfter = 0;
  Verdict verdict = Verdict::Same;
  bool fails = false;
};

/// The mean amount of a range's metric in a step, on each side.
struct MetricChange {
  std::string range;
  std::string metric;
  double before = 0;
  double after = 0;
};

/// Of one role and kind of step.
struct Comparison {
  std::string worker;  ///< these two as in B
  std::string stepKind;
  std::string label;       ///< empty if it is the only one
  size_t stepsBefore = 0;  ///< 0 if whole traces are compared
  size_t stepsAfter = 0;
  DiffRow step;
  std::vector<DiffRow> ranges;  ///< by the size of the change in their own time
  std::vector<DiffRow> kernels;
  std::vector<MetricChange> metrics;
};

struct Diff {
  std::string pathBefore;
  std::string pathAfter;
  std::optional<double> failOver;  ///< 0.1 for 10%
  std::vector<Comparison> comparisons;
  std::vector<std::string> notes;

  std::vector<const DiffRow*> failures() const;
};

/// Throws if a side cannot be read, or if the two have nothing to compare.
Diff compareTraces(const std::string& before, const std::string& after,
                   std::optional<double> failOver);

}  // namespace autoprof
