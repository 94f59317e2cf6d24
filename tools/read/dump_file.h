#pragma once

#include "read/input.h"
#include "trace/events.h"

namespace autoprof {

bool holdsDump(Input& input);

/// As `readDump`, with the file's name in its errors.
void readDumpFile(Input& input, EventSink& sink);

}  // namespace autoprof
