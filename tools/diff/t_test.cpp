#include "diff/t_test.h"

#include <algorithm>
#include <cmath>

namespace autoprof {
namespace {

/// One time in this many is trimmed at each end.
constexpr size_t kTrimmedPart = 5;
/// More degrees of freedom hardly change the distribution.
constexpr size_t kMostDegrees = 200;
constexpr size_t kMostCountToShow = 1000;
/// A difference of this many margins is found in about four tries of five.
constexpr double kMarginsToShow = 1.35;

size_t keptOf(size_t count) {
  return count - 2 * (count / kTrimmedPart);
}

/// The chance that Student's t lies within `sqrt(degrees) * tan(angle)` of 0. For whole degrees of
/// freedom that is a finite series in the angle's cosine.
double chanceWithin(double angle, size_t degrees) {
  const double cosine = std::cos(angle);
  const bool isOdd = degrees % 2 == 1;
  double term = isOdd ? cosine : 1;
  double sum = 0;
  for (size_t power = degrees % 2; power + 2 <= degrees; power += 2) {
    sum += term;
    term *= cosine * cosine * static_cast<double>(power + 1) / static_cast<double>(power + 2);
  }
  return isOdd ? (angle + std::sin(angle) * sum) / M_PI_2 : std::sin(angle) * sum;
}

}  // namespace

TrimmedLogs TrimmedLogs::of(std::vector<Nanos> times) {
  if (times.empty()) return {};
  std::sort(times.begin(), times.end());
  const size_t first = times.size() / kTrimmedPart;
  const size_t kept = keptOf(times.size());
  std::vector<double> winsorised;
  double keptSum = 0;
  double sum = 0;
  for (size_t i = 0; i < times.size(); ++i) {
    const size_t nearestKept = std::clamp(i, first, first + kept - 1);
    sum += winsorised.emplace_back(std::log(static_cast<double>(times[nearestKept])));
    if (i == nearestKept) keptSum += winsorised.back();
  }
  double squares = 0;
  for (const double value : winsorised)
    squares += std::pow(value - sum / static_cast<double>(times.size()), 2);
  return {times.size(), keptSum / static_cast<double>(kept),
          kept > 1 ? squares / static_cast<double>(kept - 1) : 0};
}

std::optional<double> TTest::margin(const TrimmedLogs& a, const TrimmedLogs& b) const {
  if (a.count == 0 || b.count == 0 || a.count + b.count < 3) return {};
  const auto ofA = static_cast<double>(keptOf(a.count));
  const auto ofB = static_cast<double>(keptOf(b.count));
  const double pooled = (a.variance * (ofA - 1) + b.variance * (ofB - 1)) / (ofA + ofB - 2);
  // Pooling alone would understate the error where the side with fewer times scatters more.
  const double squaredError =
      std::max(pooled * (1 / ofA + 1 / ofB), a.variance / ofA + b.variance / ofB);
  return criticalValue(keptOf(a.count) + keptOf(b.count) - 2) * std::sqrt(squaredError);
}

size_t TTest::countToShow(double difference, TrimmedLogs a, TrimmedLogs b) const {
  if (a.count == 1) a.variance = b.variance;
  if (b.count == 1) b.variance = a.variance;
  for (a.count = b.count = 2; a.count < kMostCountToShow; b.count = ++a.count) {
    if (kMarginsToShow * margin(a, b).value_or(0) <= difference) break;
  }
  return a.count;
}

double TTest::criticalValue(size_t degrees) const {
  degrees = std::min(degrees, kMostDegrees);
  const auto [known, isNew] = criticalValues_.try_emplace(degrees);
  if (!isNew) return known->second;
  double low = 0;
  double high = M_PI_2;
  for (int halving = 0; halving < 40; ++halving) {
    const double angle = (low + high) / 2;
    (chanceWithin(angle, degrees) < 1 - 2 * level_ ? low : high) = angle;
  }
  return known->second = std::sqrt(static_cast<double>(degrees)) * std::tan(high);
}

}  // namespace autoprof
