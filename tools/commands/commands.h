#pragma once

#include <vector>

#include "command.h"

namespace autoprof {

inline std::vector<Command> allCommands() {
  return {};
}

}  // namespace autoprof
