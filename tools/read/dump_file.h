#pragma once

#include <memory>

#include "model/dump.h"
#include "read/input.h"

namespace autoprof {

bool holdsDump(Input& input);

/// Its errors have the file's name.
std::unique_ptr<Dump> readDump(Input& input);

void warnOfDamage(const Dump& dump, const std::string& path);

}  // namespace autoprof
