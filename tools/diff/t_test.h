// Tells a change in the times of steps from chance.
//
// A test of ranks cannot do that for few steps: three a side fall in the most telling order once in
// 20 tries, however far apart they are. A t-test also weighs the distance. It is taken of
// logarithms, as times are skewed, and of trimmed means (Yuen's test), as some steps are disturbed.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <vector>

#include "format/basics.h"

namespace autoprof {

/// The logarithms of some times, without the fastest and the slowest fifth.
struct TrimmedLogs {
  size_t count = 0;  ///< before trimming
  double mean = 0;
  double variance = 0;  ///< the winsorised one, scaled so that it gives the mean's standard error

  /// The times are positive.
  static TrimmedLogs of(std::vector<Nanos> times);
};

class TTest {
 public:
  /// `level` is the chance that equal sides pass for a change in one given direction.
  explicit TTest(double level) : level_(level) {}

  /// A larger difference of the means is significant. Nothing if neither side shows any scatter,
  /// for lack of a second time.
  std::optional<double> margin(const TrimmedLogs& a, const TrimmedLogs& b) const;
  /// How many times a side would show such a difference of the means in most tries, if they
  /// scattered as these do.
  size_t countToShow(double difference, TrimmedLogs a, TrimmedLogs b) const;

 private:
  double criticalValue(size_t degrees) const;

  double level_;
  mutable std::map<size_t, double> criticalValues_;
};

}  // namespace autoprof
