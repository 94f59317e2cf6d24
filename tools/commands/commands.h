#pragma once

#include <vector>

#include "command.h"

namespace autoprof {

Command runProgramCommand();
Command reportCommand();
Command diffCommand();
Command mergeCommand();
Command tuneCommand();
Command captureCommand();
Command doctorCommand();
Command flagsCommand();

inline std::vector<Command> allCommands() {
  return {runProgramCommand(), reportCommand(),  diffCommand(),   mergeCommand(),
          tuneCommand(),       captureCommand(), doctorCommand(), flagsCommand()};
}

}  // namespace autoprof
