// libcuda: contexts, and the profiler bracket that belongs to each.

#include <cudaProfiler.h>

#include <string>

#include "core/contract.h"
#include "core/faults.h"
#include "core/memory.h"
#include "entry.h"

using namespace cudasim;

namespace {

std::atomic<int> retains = 0;
std::atomic<int> pushes = 0;

void requireAlive(CUcontext context) {
  if (context && !context->alive && !context->primary) breach("a destroyed context was used");
}

CUresult setProfiling(uint32_t id, bool on) {
  return driverCall(id, nullptr, Needs::Context, [on] {
    if (currentContext()->profiling == on)
      breach(on ? "cuProfilerStart was called twice" : "cuProfilerStop had no cuProfilerStart");
    currentContext()->profiling = on;
  });
}

}  // namespace

void cudasim::checkContextsBalance() {
  if (retains != 0 && !forcedResult("cuDevicePrimaryCtxRelease_v2"))
    breach("a primary context was retained and not released");
  if (pushes != 0 && !forcedResult("cuCtxPopCurrent_v2"))
    breach("a context was pushed and not popped");
  if (fault(Fault::EarlyShutdown)) return;
  for (CUcontext context : gpu().liveContexts())
    if (context->profiling) breach("cuProfilerStart had no cuProfilerStop");
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned* flags, int* active) {
  return DRIVER_CALL(cuDevicePrimaryCtxGetState, device, flags, active)(Needs::Init, [&] {
    *flags = 0;
    *active = gpu().primaryContext(device)->alive;
  });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  const bool byClient = !ApiCall::insideRuntime();
  return DRIVER_CALL(cuDevicePrimaryCtxRetain, context, device)(Needs::Init, [&] {
    *context = gpu().primaryContext(device);
    if (byClient && !(*context)->alive)
      breach("a retain created a context on device " + std::to_string(device));
    if (byClient) ++retains;
    gpu().activate(*context);
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  return DRIVER_CALL(cuDevicePrimaryCtxRelease_v2, device)(Needs::Init, [] {
    if (--retains < 0) breach("a primary context was released and not retained");
  });
}

CUresult cuDevicePrimaryCtxReset(CUdevice device) {
  return DRIVER_CALL(cuDevicePrimaryCtxReset_v2, device)(
      Needs::Init, [&] { gpu().destroy(gpu().primaryContext(device)); });
}

CUresult cuCtxCreate(CUcontext* context, CUctxCreateParams* params, unsigned flags,
                     CUdevice device) {
  return DRIVER_CALL(cuCtxCreate_v4, context, params, flags, device)(Needs::Init, [&] {
    *context = gpu().createContext(device);
    pushContext(*context);
    ++pushes;
    gpu().activate(*context);
  });
}

CUresult cuCtxDestroy(CUcontext context) {
  return DRIVER_CALL(cuCtxDestroy_v2, context)(Needs::Init, [&] {
    requireAlive(context);
    gpu().destroy(context);
    if (currentContext() != context) return;
    popContext();
    --pushes;
  });
}

CUresult cuCtxPushCurrent(CUcontext context) {
  return DRIVER_CALL(cuCtxPushCurrent_v2, context)(Needs::Init, [&] {
    if (!context) return CUDA_ERROR_INVALID_VALUE;
    requireAlive(context);
    pushContext(context);
    ++pushes;
    return CUDA_SUCCESS;
  });
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  return DRIVER_CALL(cuCtxPopCurrent_v2, context)(Needs::Init, [&] {
    if (--pushes < 0) breach("a context was popped and not pushed");
    CUcontext popped = popContext();
    if (context) *context = popped;
  });
}

CUresult cuCtxSetCurrent(CUcontext context) {
  return DRIVER_CALL(cuCtxSetCurrent, context)(Needs::Init, [&] {
    requireAlive(context);
    setCurrentContext(context);
  });
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  return DRIVER_CALL(cuCtxGetCurrent, context)(Needs::Init, [&] { *context = currentContext(); });
}

CUresult cuCtxGetDevice(CUdevice* device) {
  return DRIVER_CALL(cuCtxGetDevice, device)(Needs::Context,
                                             [&] { *device = currentContext()->device; });
}

CUresult cuCtxSynchronize() {
  return driverCall(CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize, nullptr, Needs::Context, [] {
    memory().trimToThresholds();
    return gpu().synchronize(currentContext());
  });
}

CUresult cuProfilerStart() {
  return setProfiling(CUPTI_DRIVER_TRACE_CBID_cuProfilerStart, true);
}

CUresult cuProfilerStop() {
  return setProfiling(CUPTI_DRIVER_TRACE_CBID_cuProfilerStop, false);
}
