// What every function of the simulated libcudart does around its own work.
#pragma once

#include <cuda_runtime_api.h>
#include <cupti.h>

#include "core/api_call.h"

namespace cudasim {

// Loads libcuda.so.1 and initialises it, once, as the real runtime does at its first use.
// Like that one, it unloads the driver again if there is no device.
cudaError_t startDriver();
void* driverSymbol(const char* name);
// Makes the primary context of this thread's device current, unless a live context is.
CUresult bindContext();

struct ThreadState {
  int device = 0;
  cudaError_t lastError = cudaSuccess;
};

ThreadState& threadState();

enum class Binds { No, Yes };

// The body returns a CUresult, whose numbers the runtime shares.
template <typename Body>
cudaError_t runtimeCall(uint32_t id, const void* params, Body body, Binds binds = Binds::Yes,
                        const char* kernel = nullptr) {
  cudaError_t error = startDriver();
  if (error == cudaSuccess) {
    error = ApiCall(CUPTI_CB_DOMAIN_RUNTIME_API, id, params, kernel).run([&] {
      const CUresult bound = binds == Binds::Yes ? bindContext() : CUDA_SUCCESS;
      return static_cast<cudaError_t>(bound == CUDA_SUCCESS ? body() : bound);
    });
  }
  if (error != cudaSuccess) threadState().lastError = error;
  return error;
}

// Holds a call's arguments as CUPTI's callbacks show them.
template <typename Params>
struct RuntimeCall {
  template <typename Body>
  cudaError_t operator()(Body body, Binds binds = Binds::Yes, const char* kernel = nullptr) const {
    return runtimeCall(id, &params, body, binds, kernel);
  }

  uint32_t id;
  Params params;
};

template <typename Function>
Function* driverFunction(const char* name) {
  return reinterpret_cast<Function*>(driverSymbol(name));
}

}  // namespace cudasim

#define RUNTIME_CALL(name, ...)         \
  cudasim::RuntimeCall<name##_params> { \
    CUPTI_RUNTIME_TRACE_CBID_##name, {  \
      __VA_ARGS__                       \
    }                                   \
  }

// cuda.h renames some functions by macro, so the name is expanded before it is quoted.
#define QUOTED(name) #name
#define DRIVER(name) cudasim::driverFunction<decltype(name)>(QUOTED(name))
