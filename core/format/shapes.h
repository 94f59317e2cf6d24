// The arguments of one call.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace autoprof {

struct Parameter {
  std::string_view name;
  std::string_view type;
  std::vector<int64_t> dims;
  bool hasDims = false;
  std::string value;  ///< empty if it has none
};

using Shapes = std::vector<Parameter>;

/// As in `x=[32, 784], k=5`. Parameters with neither dimensions nor a value are left out.
std::string shapesText(const Shapes& shapes);

}  // namespace autoprof
