// Reads what `nsys export --type sqlite` writes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "read/header.h"
#include "read/input.h"
#include "read/stored_trace.h"

namespace autoprof {

/// Stores the events of one process: that of the pid, or else the first.
/// Returns what could not be read. Throws std::runtime_error for any other database.
Losses readNsysExport(Input& input, std::optional<uint32_t> pid,
                      const std::vector<std::string>& wantedArguments, TraceHeader& header,
                      StoredTrace& trace);

}  // namespace autoprof
