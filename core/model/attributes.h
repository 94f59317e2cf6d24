// What a program or a source says of one call, beyond its name and its time.
#pragma once

#include <cmath>
#include <cstdint>
#include <map>
#include <string>
#include <variant>

namespace autoprof {

using ArgumentValue = std::variant<int64_t, uint64_t, double, std::string>;
/// Amounts by name. They add up, over calls and into the callers.
using Metrics = std::map<std::string, double, std::less<>>;

struct Attributes {
  static constexpr size_t kMostArguments = 64;

  std::map<std::string, ArgumentValue, std::less<>> arguments;
  Metrics metrics;
};

inline void addMetrics(Metrics& sums, const Metrics& more) {
  for (const auto& [name, amount] : more) sums[name] += amount;
}

/// Whether it is a number, and small enough that no sum of such can overflow.
inline bool isSummable(double amount) {
  return std::abs(amount) <= 1e100;
}

}  // namespace autoprof
