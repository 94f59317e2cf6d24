#include "entry.h"

#include <string>

#include "core/contract.h"
#include "core/faults.h"
#include "core/tracing.h"

namespace cudasim {
namespace {

std::atomic<bool> toldOfShutdown = false;

// The calls of the program itself, and of tools. The runtime's own are not held to the contract.
CUresult admitClient(uint32_t id) {
  const std::string name = callbackName(CUPTI_CB_DOMAIN_DRIVER_API, id);
  if (process().forkedChild) breach(name + " was called in a forked child");
  if (injecting()) breach(name + " was called inside InitializeInjection");
  if (Buffers::inCallback()) breach(name + " was called inside a buffer callback");
  if (toldOfShutdown && name.find("Synchronize") != std::string::npos)
    breach(name + " was called after the driver said that it had shut down");
  journal(name);
  if (process().shutDown) toldOfShutdown = true;
  return static_cast<CUresult>(forcedResult(name));
}

}  // namespace

CUresult admit(uint32_t id, Needs needs) {
  const CUresult forced = ApiCall::insideRuntime() ? CUDA_SUCCESS : admitClient(id);
  // The toolkit's stub gives this one error for everything.
  if (forcedResult("cuInit") == CUDA_ERROR_STUB_LIBRARY) return CUDA_ERROR_STUB_LIBRARY;
  if (process().shutDown) return CUDA_ERROR_DEINITIALIZED;
  if (process().forkedChild || (needs != Needs::Nothing && !process().driverUsable))
    return CUDA_ERROR_NOT_INITIALIZED;
  if (forced != CUDA_SUCCESS || needs != Needs::Context) return forced;
  if (!currentContext()) return CUDA_ERROR_INVALID_CONTEXT;
  if (!currentContext()->alive) return CUDA_ERROR_CONTEXT_IS_DESTROYED;
  return currentContext()->stickyError;
}

bool& injecting() {
  thread_local bool inside = false;
  return inside;
}

}  // namespace cudasim
