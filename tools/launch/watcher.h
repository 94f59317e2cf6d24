// `autoprof run` becomes its program, so that the process id, signals, job control and the exit
// status are the program's own. A detached process stays behind for the one thing that nobody else
// could say: that the runtime was never loaded.
#pragma once

#include <string>

namespace autoprof {

/// Says `warning` when this process ends, unless it or a descendant has loaded the runtime.
/// The watcher goes as soon as one has. If it cannot be started, there is no warning.
void startWatcher(const std::string& warning);

void dismissWatcher();

}  // namespace autoprof
