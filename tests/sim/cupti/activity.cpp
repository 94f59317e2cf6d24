// libcupti: activity records and their buffers.

#include "core/contract.h"
#include "core/faults.h"
#include "core/gpu.h"
#include "core/layout.h"
#include "core/records.h"
#include "core/tracing.h"
#include "entry.h"

using namespace cudasim;

namespace {

CUptiResult enable(CUpti_ActivityKind kind) {
  if (kind == CUPTI_ACTIVITY_KIND_KERNEL) breach("the kind KERNEL was enabled, which serialises");
  if (kind == CUPTI_ACTIVITY_KIND_GRAPH_TRACE) breach("GRAPH_TRACE was enabled, which hides nodes");
  if (!buffers().hasCallbacks()) breach("a kind was enabled before the buffer callbacks were set");
  if (kind == fault(Fault::RefusedKind)) return static_cast<CUptiResult>(fault(Fault::RefusedWith));
  if (definedSize(kind) == 0) misuse("the kind " + std::to_string(kind) + " is not simulated");
  tracing().setEnabled(kind, true);
  return CUPTI_SUCCESS;
}

CUptiResult filterApi(CUpti_ActivityKind kind, CUpti_CallbackDomain domain, uint32_t id, bool on) {
  const bool refused = kind == fault(Fault::RefusedKind) || forcedResult("cuptiActivityEnable");
  if (!tracing().isEnabled(kind) && !refused)
    breach("an API was filtered before its kind was enabled, which resets the filter");
  if (!callbackName(domain, id)) return CUPTI_ERROR_INVALID_PARAMETER;
  tracing().filteredApis.set(domain, id, !on);
  return CUPTI_SUCCESS;
}

}  // namespace

CUPTI_FUNCTION(cuptiSetThreadIdType, 0, (CUpti_ActivityThreadIdType type)) {
  ADMIT("cuptiSetThreadIdType", Requires::LiveCupti);
  const bool system = type == CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM;
  // A client cannot know of the kinds that another had enabled before it came.
  if (tracing().anyEnabled() && tracing().hasEnabledSinceSubscribing &&
      system != tracing().systemThreadIds)
    breach("the thread id type was changed while kinds were enabled");
  tracing().systemThreadIds = system;
  return CUPTI_SUCCESS;
}

CUPTI_FUNCTION(cuptiActivityRegisterTimestampCallback, 0, (CUpti_TimestampCallbackFunc clock)) {
  ADMIT("cuptiActivityRegisterTimestampCallback", Requires::LiveCupti);
  if (!clock) return CUPTI_ERROR_INVALID_PARAMETER;
  setClientClock(clock);
  return CUPTI_SUCCESS;
}

CUPTI_FUNCTION(cuptiActivityRegisterCallbacks, 0,
               (CUpti_BuffersCallbackRequestFunc request,
                CUpti_BuffersCallbackCompleteFunc complete)) {
  ADMIT("cuptiActivityRegisterCallbacks", Requires::LiveCupti);
  if (!request || !complete) return CUPTI_ERROR_INVALID_PARAMETER;
  buffers().setCallbacks(request, complete);
  return CUPTI_SUCCESS;
}

CUPTI_FUNCTION(cuptiActivityEnable, 0, (CUpti_ActivityKind kind)) {
  ADMIT("cuptiActivityEnable", Requires::LiveCupti, std::to_string(kind));
  return enable(kind);
}

CUPTI_FUNCTION(cuptiActivityEnableAndDump, 0, (CUpti_ActivityKind kind)) {
  ADMIT("cuptiActivityEnableAndDump", Requires::LiveCupti, std::to_string(kind));
  const CUptiResult result = enable(kind);
  if (result == CUPTI_SUCCESS && kind == CUPTI_ACTIVITY_KIND_CONTEXT)
    for (CUcontext context : gpu().liveContexts()) recordContext(context);
  return result;
}

CUPTI_FUNCTION(cuptiActivityDisable, 0, (CUpti_ActivityKind kind)) {
  ADMIT("cuptiActivityDisable", Requires::LiveCupti, std::to_string(kind));
  tracing().setEnabled(kind, false);
  return CUPTI_SUCCESS;
}

CUPTI_FUNCTION(cuptiActivityEnableRuntimeApi, 24, (CUpti_CallbackId id, uint8_t on)) {
  ADMIT("cuptiActivityEnableRuntimeApi", Requires::LiveCupti);
  return filterApi(CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_CB_DOMAIN_RUNTIME_API, id, on);
}

CUPTI_FUNCTION(cuptiActivityEnableDriverApi, 24, (CUpti_CallbackId id, uint8_t on)) {
  ADMIT("cuptiActivityEnableDriverApi", Requires::LiveCupti);
  return filterApi(CUPTI_ACTIVITY_KIND_DRIVER, CUPTI_CB_DOMAIN_DRIVER_API, id, on);
}

CUPTI_FUNCTION(cuptiActivityFlushAll, 0, (uint32_t flags)) {
  const bool forced = flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED;
  ADMIT("cuptiActivityFlushAll", Requires::LiveCupti, forced ? "forced" : "plain");
  if (Buffers::inCallback()) breach("a flush was asked for inside a buffer callback");
  const CUpti_CallbackDomain domain = Tracing::callbackDomain();
  if (domain != CUPTI_CB_DOMAIN_INVALID && domain != CUPTI_CB_DOMAIN_RUNTIME_API &&
      domain != CUPTI_CB_DOMAIN_DRIVER_API) {
    breach("a flush was asked for inside a callback that is not an API call's");
  }
  recordOverhead(CUPTI_ACTIVITY_OVERHEAD_CUPTI_BUFFER_FLUSH);
  buffers().flush(forced);
  return CUPTI_SUCCESS;
}

CUPTI_FUNCTION(cuptiActivityGetNumDroppedRecords, 0,
               (CUcontext /*context*/, uint32_t /*stream*/, size_t* dropped)) {
  ADMIT("cuptiActivityGetNumDroppedRecords", Requires::LiveCupti);
  *dropped = buffers().takeDroppedCount();
  return CUPTI_SUCCESS;
}

CUPTI_FUNCTION(cuptiActivityGetNextRecord, 0,
               (uint8_t* buffer, size_t validSize, CUpti_Activity** record)) {
  if (const CUptiResult refusal = admitQuietly("cuptiActivityGetNextRecord")) return refusal;
  return nextRecord(buffer, validSize, record);
}
