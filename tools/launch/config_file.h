// Options from a YAML file.
#pragma once

#include <string>

#include "options/resolve.h"

namespace autoprof {

/// Throws BadValue, with the file and the line. The values are checked when they are resolved.
OptionLayer readConfigFile(const std::string& path);

}  // namespace autoprof
