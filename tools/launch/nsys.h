// Running a program under Nsight Systems.
#pragma once

#include "launch/subprocess.h"
#include "options/options.h"

namespace autoprof {

/// The words to put before the program, so that nsys captures the windows of these options. Makes
/// the reports' folder. A flag in `ownFlags` replaces ours of that name. Throws BadValue.
Words nsysCommand(const Options& options, const std::string& program, const Words& ownFlags);

}  // namespace autoprof
