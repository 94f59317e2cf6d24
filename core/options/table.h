// The one list of options. Parsing, help and the reference page all come from it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "options/options.h"

namespace autoprof {

struct OptionSpec {
  enum class Scope { Process, Window };

  std::string_view name;
  Scope scope;
  std::string_view defaultText;
  std::string_view help;  ///< Markdown
  /// Throws BadValue. Never gets an empty text. Null for an option that others read.
  void (*parse)(std::string_view text, Options& options);
};

const std::vector<OptionSpec>& optionTable();

/// Accepts any letter case, and dashes for underscores. Null if there is no such option.
const OptionSpec* findOption(std::string_view name);
std::string_view nearestOption(std::string_view name);

/// `AUTOPROF_ROW_LIMIT` for `row_limit`.
std::string variableName(std::string_view option);

}  // namespace autoprof
