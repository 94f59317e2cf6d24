#pragma once

#include "model/events.h"
#include "read/input.h"

namespace autoprof {

bool holdsDump(Input& input);

/// As `readDump`, with the file's name in its errors.
void readDumpFile(Input& input, EventSink& sink);

}  // namespace autoprof
