#include "sources/outside_tool.h"

#include "support/environment.h"
#include "support/files.h"
#include "support/modules.h"
#include "support/paths.h"
#include "support/text.h"

namespace autoprof {

bool namesAnotherLibrary(const char* variable) {
  const std::string_view value = environmentValue(variable);
  if (value.empty() || lowerCase(value) == "none") return false;
  if (startsWith(fileNameOf(value), "libautoprof_rt.so")) return false;
  const std::string self = runtimeLibraryPath();
  return self.empty() || canonicalPath(std::string(value).c_str()) != self;
}

std::optional<std::string> outsideTool() {
  if (!environmentValue("NSYS_PROFILING_SESSION_ID").empty()) return "Nsight Systems";
  for (const char* variable : {"NV_NSIGHT_INJECTION_TRANSPORT_TYPE",
                               "NV_COMPUTE_PROFILER_PERFWORKS_DIR", "NV_TPS_LAUNCH_TOKEN"}) {
    if (!environmentValue(variable).empty()) return "Nsight Compute";
  }
  if (namesAnotherLibrary("NVTX_INJECTION64_PATH")) {
    return "the NVTX tool " + quote(environmentValue("NVTX_INJECTION64_PATH"));
  }
  return std::nullopt;
}

}  // namespace autoprof
