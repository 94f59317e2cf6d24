// JSON that a person can read too: one row of a table to a line.
#pragma once

#include <cmath>
#include <string_view>
#include <utility>

#include "write/json_output.h"

namespace autoprof {

/// A further member of an object.
template <class Items, class WriteItem>
void writeLines(JsonOutput& out, std::string_view key, const Items& items, WriteItem writeItem) {
  out.write(",\n  \"", key, "\": [");
  std::string_view separator = "\n   ";
  for (const auto& item : items) {
    out.write(std::exchange(separator, ",\n   "));
    writeItem(item);
  }
  out.write("]");
}

constexpr std::string_view jsonBool(bool value) {
  return value ? "true" : "false";
}

inline double roundedPercent(double share) {
  return std::round(share * 10'000) / 100;
}

}  // namespace autoprof
