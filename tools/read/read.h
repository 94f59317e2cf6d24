#pragma once

#include <string>

#include "model/events.h"
#include "read/input.h"

namespace autoprof {

/// Among a sink's wanted arguments, it stands for all that the program gave.
constexpr std::string_view kAllArguments = "*";

/// Feeds the sink one Chrome trace, dump or process of an nsys export (see TracePath), plain or
/// gzip'd. Threads may read one file each.
///
/// Times are on the Unix clock and exactly as in the file, so slices may be empty, and API calls
/// may nest. A range's category is `categoryName(type)`.
/// A damaged file is read as far as it goes, with a warning on stderr and a note in the losses.
/// For one that is no trace, it throws std::runtime_error with a message for the user.
void readTrace(const std::string& path, EventSink& sink);
void readTrace(Input& input, EventSink& sink);

}  // namespace autoprof
