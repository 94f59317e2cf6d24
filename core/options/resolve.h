// From what users typed, in several places, to one checked set of options.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "options/options.h"
#include "options/table.h"

namespace autoprof {

/// The options from one place.
struct OptionLayer {
  /// How a message spells their names.
  enum class Spelling { Key, Variable };

  Spelling spelling = Spelling::Key;
  OptionTexts texts;
  /// Names that are spelled in another way, as in `--row-limit` or `train.yaml:3: row_limit`.
  OptionTexts typedNames = {};

  /// An empty value unsets the option. A relative `dir` starts at the folder that is current now.
  void set(const OptionSpec& option, std::string_view value);

  /// The name and value of an option that is set here, for a message.
  std::string asTyped(const std::string& option) const;
};

/// Throws BadValue, with the nearest known name, if there is no such option.
const OptionSpec& requireOption(std::string_view name);

/// The AUTOPROF_* variables. Adds a warning for each unknown one.
OptionLayer readEnvironment(std::vector<std::string>& warnings);

/// Later layers win, and `metadata` adds up. Throws BadValue.
Options resolveOptions(const std::vector<const OptionLayer*>& layers);

}  // namespace autoprof
