#pragma once

#include <vector>

#include "command.h"

namespace autoprof {

Command reportCommand();
Command mergeCommand();

inline std::vector<Command> allCommands() {
  return {reportCommand(), mergeCommand()};
}

}  // namespace autoprof
