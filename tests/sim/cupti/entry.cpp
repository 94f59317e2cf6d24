#include "entry.h"

#include <dlfcn.h>

#include <cstdlib>
#include <mutex>

#include "core/contract.h"
#include "core/faults.h"
#include "core/layout.h"
#include "core/tracing.h"

namespace cudasim {
namespace {

constexpr uint32_t kLatestOf12 = 28;

bool used = false;
bool exiting = false;

// Each copy of the library has its own statics, and they all share the core's.
uint32_t versionOfThisCopy() {
  if (fault(Fault::Version)) return cuptiVersion();
  Dl_info self{};
  dladdr(&used, &self);
  const std::string_view path = self.dli_fname;
  return path.substr(path.rfind('.')) == ".12" ? kLatestOf12 : CUPTI_API_VERSION;
}

void firstUse() {
  if (process().cuptiInUse.exchange(true)) breach("two copies of CUPTI were used");
  Dl_info self{};
  dladdr(&used, &self);
  journal(std::string("using ") + self.dli_fname);
  setDefaultCuptiVersion(versionOfThisCopy());
  used = true;
  // Exit runs this before the destructor below, and dlclose after it.
  std::atexit([] { exiting = true; });

  for (const char* variable : {"NSYS_PROFILING_SESSION_ID", "NV_NSIGHT_INJECTION_TRANSPORT_TYPE",
                               "NV_COMPUTE_PROFILER_PERFWORKS_DIR", "NV_TPS_LAUNCH_TOKEN"}) {
    if (std::getenv(variable)) breach(std::string("CUPTI was called with ") + variable + " set");
  }
}

[[gnu::destructor]] void refuseUnloading() {
  if (used && !exiting) breach("CUPTI was unloaded");
}

}  // namespace

CUptiResult admitQuietly(const char* function) {
  if (process().forkedChild) breach(std::string(function) + " was called in a forked child");
  if (!process().driverUsable) breach(std::string(function) + " was called with no usable driver");
  static std::once_flag first;
  std::call_once(first, firstUse);
  return static_cast<CUptiResult>(forcedResult(function));
}

CUptiResult admit(const char* function, Requires requirement, const std::string& detail) {
  const CUptiResult forced = admitQuietly(function);
  journal(detail.empty() ? function : function + (" " + detail));
  if (forced || requirement == Requires::Driver || tracing().isSubscribed()) return forced;
  // A client may learn of a fatal error too late to hold a call back.
  if (tracing().dead) return CUPTI_ERROR_NOT_INITIALIZED;
  if (requirement == Requires::LiveCupti) return CUPTI_SUCCESS;
  breach(std::string(function) + " was called without a subscription");
}

void* exported(const char* function, uint32_t sinceVersion, void* address) {
  return versionOfThisCopy() >= sinceVersion && !isMissing(function) ? address : nullptr;
}

}  // namespace cudasim
