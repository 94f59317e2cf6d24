#include "api_call.h"

#include <unistd.h>

#include <atomic>
#include <string>
#include <utility>

#include "faults.h"
#include "gpu.h"
#include "tracing.h"

namespace cudasim {
namespace {

thread_local ApiCall* running = nullptr;
thread_local int callsOnThisThread = 0;
std::atomic<int> callsInProgress = 0;

CUpti_ActivityKind kindOf(CUpti_CallbackDomain domain) {
  return domain == CUPTI_CB_DOMAIN_RUNTIME_API ? CUPTI_ACTIVITY_KIND_RUNTIME
                                               : CUPTI_ACTIVITY_KIND_DRIVER;
}

// Callbacks name a runtime function without its release: cudaMalloc for cudaMalloc_v3020.
std::string functionName(CUpti_CallbackDomain domain, uint32_t id) {
  const char* known = callbackName(domain, id);
  const std::string name = known ? known : "<unknown>";
  return domain == CUPTI_CB_DOMAIN_RUNTIME_API ? name.substr(0, name.rfind("_v")) : name;
}

}  // namespace

ApiCall::ApiCall(CUpti_CallbackDomain domain, uint32_t id, const void* params, const char* kernel)
    : domain_(domain), id_(id), params_(params), kernel_(kernel) {
  if (domain == CUPTI_CB_DOMAIN_RUNTIME_API && fault(Fault::CallbackId))
    id_ = static_cast<uint32_t>(fault(Fault::CallbackId));
}

uint32_t ApiCall::correlation() {
  return running ? running->correlation_ : 0;
}

bool ApiCall::insideRuntime() {
  return running && (running->domain_ == CUPTI_CB_DOMAIN_RUNTIME_API || running->outer_);
}

bool ApiCall::onOtherThreads() {
  return callsInProgress > callsOnThisThread;
}

void ApiCall::enter() {
  ++callsInProgress;
  ++callsOnThisThread;
  outer_ = running;
  correlation_ = outer_ ? outer_->correlation_ : tracing().nextCorrelation();
  traced_ = tracing().isEnabled(kindOf(domain_)) && (!outer_ || fault(Fault::DriverRecords));
  notify(CUPTI_API_ENTER, nullptr);
  running = this;
  start_ = now();
}

void ApiCall::leave(int result) {
  if (traced_) record(now(), result);
  running = outer_;
  notify(CUPTI_API_EXIT, &result);
  --callsOnThisThread;
  --callsInProgress;
}

// NOLINTNEXTLINE(readability-non-const-parameter): CUPTI hands it on as writable.
void ApiCall::notify(CUpti_ApiCallbackSite site, int* result) {
  if (!tracing().callbacks.has(domain_, id_)) return;
  const std::string name = functionName(domain_, id_);
  CUcontext context = currentContext();
  const CUpti_CallbackData data{
      site,         name.c_str(), params_, result, kernel_, context, context ? context->id : 0,
      &clientData_, correlation_};
  // The client's own calls are not part of this one.
  ApiCall* const suspended = std::exchange(running, nullptr);
  tracing().notify(domain_, id_, &data);
  running = suspended;
}

void ApiCall::record(Time end, int result) const {
  if (fault(Fault::NoApiRecord) || tracing().filteredApis.has(domain_, id_)) return;
  tracing().emit(Record(CUpti_ActivityAPI{kindOf(domain_), id_, cuptiStamp(start_), cuptiStamp(end),
                                          static_cast<uint32_t>(getpid()), tracing().threadId(),
                                          correlation_, static_cast<uint32_t>(result)}));
}

}  // namespace cudasim
