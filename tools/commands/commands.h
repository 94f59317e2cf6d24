#pragma once

#include <vector>

#include "command.h"

namespace autoprof {

Command reportCommand();

inline std::vector<Command> allCommands() {
  return {reportCommand()};
}

}  // namespace autoprof
