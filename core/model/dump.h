// Reads what a crash or a signal left.
#pragma once

#include <string_view>

#include "format/dump_format.h"
#include "model/events.h"

namespace autoprof {

/// Whether a file that starts with these bytes is a dump.
bool looksLikeDump(std::string_view head);

/// Whether a trace's note is the one in which a dump says where a crash came.
bool tellsOfCrash(std::string_view note);

/// Reads a dump that is cut off or damaged as far as it goes, and says so in the notes.
/// Throws std::runtime_error with a reason, to follow the file's name, if nothing can be read.
void readDump(std::string_view bytes, EventSink& sink);

}  // namespace autoprof
