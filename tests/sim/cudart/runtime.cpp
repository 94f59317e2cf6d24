// libcudart: the documented functions, but for launches and allocators. Each is a thin layer over
// the driver.

#include <utility>

#include "core/faults.h"
#include "core/gpu.h"
#include "entry.h"

using namespace cudasim;

namespace {

CUdeviceptr address(const void* pointer) {
  return reinterpret_cast<CUdeviceptr>(pointer);
}

}  // namespace

cudaError_t cudaGetLastError() {
  return std::exchange(threadState().lastError, cudaSuccess);
}

const char* cudaGetErrorString(cudaError_t error) {
  switch (error) {
    case cudaSuccess:
      return "no error";
    case cudaErrorInsufficientDriver:
      return "there is no driver";
    case cudaErrorNoDevice:
      return "there is no device";
    default:
      return "a simulated error";
  }
}

cudaError_t cudaGetDeviceCount(int* count) {
  return RUNTIME_CALL(cudaGetDeviceCount_v3020, count)(
      [&] { return DRIVER(cuDeviceGetCount)(count); }, Binds::No);
}

cudaError_t cudaSetDevice(int device) {
  const auto select = [&] {
    if (device < 0 || device >= fault(Fault::Devices)) return CUDA_ERROR_INVALID_DEVICE;
    threadState().device = device;
    setCurrentContext(nullptr);
    return bindContext();
  };
  return RUNTIME_CALL(cudaSetDevice_v3020, device)(select, Binds::No);
}

cudaError_t cudaDeviceSynchronize() {
  return runtimeCall(CUPTI_RUNTIME_TRACE_CBID_cudaDeviceSynchronize_v3020, nullptr,
                     [] { return DRIVER(cuCtxSynchronize)(); });
}

cudaError_t cudaDeviceReset() {
  return runtimeCall(
      CUPTI_RUNTIME_TRACE_CBID_cudaDeviceReset_v3020, nullptr,
      [] { return DRIVER(cuDevicePrimaryCtxReset)(threadState().device); }, Binds::No);
}

cudaError_t cudaStreamCreate(cudaStream_t* stream) {
  return RUNTIME_CALL(cudaStreamCreate_v3020,
                      stream)([&] { return DRIVER(cuStreamCreate)(stream, 0); });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return RUNTIME_CALL(cudaStreamCreateWithFlags_v5000, stream,
                      flags)([&] { return DRIVER(cuStreamCreate)(stream, flags); });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return RUNTIME_CALL(cudaStreamDestroy_v5050,
                      stream)([&] { return DRIVER(cuStreamDestroy)(stream); });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return RUNTIME_CALL(cudaStreamSynchronize_v3020,
                      stream)([&] { return DRIVER(cuStreamSynchronize)(stream); });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  return RUNTIME_CALL(cudaStreamWaitEvent_v3020, stream, event,
                      flags)([&] { return DRIVER(cuStreamWaitEvent)(stream, event, flags); });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return RUNTIME_CALL(cudaEventCreateWithFlags_v3020, event,
                      flags)([&] { return DRIVER(cuEventCreate)(event, flags); });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return RUNTIME_CALL(cudaEventDestroy_v3020, event)([&] { return DRIVER(cuEventDestroy)(event); });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return RUNTIME_CALL(cudaEventRecord_v3020, event,
                      stream)([&] { return DRIVER(cuEventRecord)(event, stream); });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return RUNTIME_CALL(cudaEventSynchronize_v3020,
                      event)([&] { return DRIVER(cuEventSynchronize)(event); });
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  return RUNTIME_CALL(cudaMemcpy_v3020, to, from, bytes, kind)(
      [&] { return bytes ? DRIVER(cuMemcpy)(address(to), address(from), bytes) : CUDA_SUCCESS; });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return RUNTIME_CALL(cudaMemcpyAsync_v3020, to, from, bytes, kind, stream)([&] {
    return bytes ? DRIVER(cuMemcpyAsync)(address(to), address(from), bytes, stream) : CUDA_SUCCESS;
  });
}

cudaError_t cudaMemcpyBatchAsync(void* const* to, const void* const* from, const size_t* sizes,
                                 size_t count, cudaMemcpyAttributes* attributes, size_t* indices,
                                 size_t attributeCount, cudaStream_t stream) {
  return RUNTIME_CALL(cudaMemcpyBatchAsync_v13000, to, from, sizes, count, attributes, indices,
                      attributeCount, stream)([&] {
    CUdeviceptr firstTo = address(*to);
    CUdeviceptr firstFrom = address(*from);
    return DRIVER(cuMemcpyBatchAsync)(&firstTo, &firstFrom, const_cast<size_t*>(sizes), count,
                                      nullptr, nullptr, 0, stream);
  });
}

cudaError_t cudaMemset(void* to, int value, size_t bytes) {
  return RUNTIME_CALL(cudaMemset_v3020, to, value, bytes)(
      [&] { return DRIVER(cuMemsetD8Async)(address(to), value, bytes, nullptr); });
}

cudaError_t cudaMemsetAsync(void* to, int value, size_t bytes, cudaStream_t stream) {
  return RUNTIME_CALL(cudaMemsetAsync_v3020, to, value, bytes, stream)([&] {
    return bytes ? DRIVER(cuMemsetD8Async)(address(to), value, bytes, stream) : CUDA_SUCCESS;
  });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return RUNTIME_CALL(cudaStreamBeginCapture_v10000, stream, mode)(
      [&] { return DRIVER(cuStreamBeginCapture)(stream, static_cast<CUstreamCaptureMode>(mode)); });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return RUNTIME_CALL(cudaStreamEndCapture_v10000, stream,
                      graph)([&] { return DRIVER(cuStreamEndCapture)(stream, graph); });
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph,
                                 unsigned long long flags) {
  return RUNTIME_CALL(cudaGraphInstantiate_v12000, executable, graph,
                      flags)([&] { return DRIVER(cuGraphInstantiate)(executable, graph, flags); });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  return RUNTIME_CALL(cudaGraphLaunch_v10000, executable,
                      stream)([&] { return DRIVER(cuGraphLaunch)(executable, stream); });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return RUNTIME_CALL(cudaGraphDestroy_v10000,
                      graph)([&] { return DRIVER(cuGraphDestroy)(graph); });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  return RUNTIME_CALL(cudaGraphExecDestroy_v10000,
                      executable)([&] { return DRIVER(cuGraphExecDestroy)(executable); });
}
