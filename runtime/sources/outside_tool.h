#pragma once

#include <optional>
#include <string>

namespace autoprof {

/// The name of the tool that this process runs under, if it is Nsight Systems, Nsight Compute or
/// another NVTX tool than autoprof.
std::optional<std::string> outsideTool();

/// Whether an injection variable's value names a library other than this runtime.
bool namesAnotherLibrary(const char* variable);

}  // namespace autoprof
