// From a range's name back to what a `skip=` rule can say of it. The plugin's names.cpp goes the
// other way.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace autoprof {

struct FunctionName {
  std::string full;  ///< without its label
  std::string bare;  ///< without template arguments too, where they can be told from the name
  /// Every name whose rule skips the function: those two, and those of the scopes around it.
  std::vector<std::string> skippedBy;
};

/// Nothing for the name of a block, and for one that no function can have.
std::optional<FunctionName> parseFunctionName(std::string_view rangeName);

/// A glob for a list file that matches this name.
std::string globFor(std::string_view name);

}  // namespace autoprof
