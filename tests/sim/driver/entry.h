// What every function of the simulated libcuda does around its own work.
#pragma once

#include <cupti.h>

#include "core/api_call.h"
#include "core/gpu.h"

namespace cudasim {

enum class Needs { Nothing, Init, Context };

// Checks the contract. Returns the error with which the call must fail, if any.
CUresult admit(uint32_t id, Needs needs);
// Whether this thread is in a tool's InitializeInjection.
bool& injecting();
// At exit: each retain, push and cuProfilerStart must have had its counterpart.
void checkContextsBalance();

template <typename Body>
CUresult driverCall(uint32_t id, const void* params, Needs needs, Body body,
                    const char* kernel = nullptr) {
  const CUresult refusal = admit(id, needs);
  if (refusal == CUDA_ERROR_DEINITIALIZED || refusal == CUDA_ERROR_NOT_INITIALIZED) return refusal;
  return ApiCall(CUPTI_CB_DOMAIN_DRIVER_API, id, params, kernel).run([&] {
    if (refusal != CUDA_SUCCESS) return refusal;
    if constexpr (std::is_void_v<decltype(body())>) {
      body();
      return CUDA_SUCCESS;
    } else {
      return body();
    }
  });
}

// Holds a call's arguments as CUPTI's callbacks show them.
template <typename Params>
struct DriverCall {
  // The body returns a CUresult, or nothing if it cannot fail.
  template <typename Body>
  CUresult operator()(Needs needs, Body body, const char* kernel = nullptr) const {
    return driverCall(id, &params, needs, body, kernel);
  }

  uint32_t id;
  Params params;
};

inline CUstream streamOf(CUstream handle) {
  return gpu().resolve(currentContext(), handle);
}

}  // namespace cudasim

#define DRIVER_CALL(name, ...)         \
  cudasim::DriverCall<name##_params> { \
    CUPTI_DRIVER_TRACE_CBID_##name, {  \
      __VA_ARGS__                      \
    }                                  \
  }
