#include "entry.h"

#include <dlfcn.h>

#include "core/contract.h"
#include "core/gpu.h"

namespace cudasim {
namespace {

void* driverLibrary() {
  static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
  return library;
}

CUresult initializeDriver() {
  const CUresult result = DRIVER(cuInit)(0);
  if (result == CUDA_ERROR_NO_DEVICE) dlclose(driverLibrary());
  return result;
}

}  // namespace

cudaError_t startDriver() {
  if (!driverLibrary()) return cudaErrorInsufficientDriver;
  static const CUresult result = initializeDriver();
  if (process().forkedChild) return cudaErrorInitializationError;
  return process().shutDown ? cudaErrorCudartUnloading : static_cast<cudaError_t>(result);
}

void* driverSymbol(const char* name) {
  return dlsym(driverLibrary(), name);
}

CUresult bindContext() {
  CUcontext context = currentContext();
  if (context && context->alive) return CUDA_SUCCESS;
  const CUresult result = DRIVER(cuDevicePrimaryCtxRetain)(&context, threadState().device);
  return result == CUDA_SUCCESS ? DRIVER(cuCtxSetCurrent)(context) : result;
}

ThreadState& threadState() {
  thread_local ThreadState state;
  return state;
}

}  // namespace cudasim
