// The files that autoprof does not read, each with the way to one that it does.
#pragma once

#include <string>
#include <string_view>

namespace autoprof {

constexpr size_t kFormatHeadSize = 512;

constexpr std::string_view kRocprofWayOut =
    "autoprof does not read its GPU work, so record with torch.profiler or jax.profiler; to view "
    "it in Perfetto, record with `rocprofv3 --output-format pftrace`, or convert a database with "
    "`rocpd convert -i FILE --output-format pftrace`";

/// What a file with this start is, and what to do, as in "is a zip archive; unpack it first".
/// Empty if it may be a trace.
std::string otherFormat(std::string_view head, std::string_view path);

}  // namespace autoprof
