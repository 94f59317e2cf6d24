// What the flag parser does not do: other spellings, near misses, and where a program begins.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "command.h"

namespace autoprof {

bool isSwitch(const Argument& flag);

/// Throws BadValue, with the nearest name, if there is no such command.
const Command& requireCommand(const std::vector<Command>& commands, std::string_view name);

struct SortedWords {
  std::vector<std::string> flags;  ///< and their values, as the parser expects them
  std::vector<std::string> operands;
};

/// Takes the words after the command's name. Throws BadValue for an unknown flag or a missing
/// value.
SortedWords sortWords(const Command& command, const std::vector<std::string>& words);

}  // namespace autoprof
