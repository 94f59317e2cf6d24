#pragma once

#include <vector>

#include "command.h"

namespace autoprof {

Command runProgramCommand();
Command reportCommand();
Command mergeCommand();
Command tuneCommand();
Command doctorCommand();
Command flagsCommand();

inline std::vector<Command> allCommands() {
  return {runProgramCommand(), reportCommand(), mergeCommand(), tuneCommand(), doctorCommand(), flagsCommand()};
}

}  // namespace autoprof
