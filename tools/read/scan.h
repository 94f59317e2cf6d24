// The outer form of a Chrome trace, without the meaning of its events.
#pragma once

#include <functional>

#include "format/basics.h"
#include "read/input.h"
#include "read/json.h"

namespace autoprof {

using EventVisitor = std::function<void(const Json& event)>;
using MemberVisitor = std::function<void(std::string_view key, const Json& value)>;

/// Visits the events, and the other members of the top-level object, if any.
///
/// Returns what could not be read, with a note that names the file. Throws std::runtime_error for
/// a file that is no trace.
Losses scanTrace(Input& input, const EventVisitor& visitEvent, const MemberVisitor& visitMember);

}  // namespace autoprof
