// Work of a known length for the simulated GPU. Times are milliseconds.
#pragma once

#include <cuda_runtime_api.h>

#include <chrono>
#include <cstdlib>
#include <set>

#include "../sim/core/gpu.h"
#include "../sim/cudart/compiler_abi.h"

// Kernels are named as their libraries name them.
constexpr const char* kGemm = "sm90_xmma_gemm_bf16bf16_bf16f32_f32_tn_n_tilesize128x128x64";
constexpr const char* kAttention = "flash_fwd_kernel";
constexpr const char* kConvolution = "sm90_xmma_fprop_implicit_gemm_bf16bf16_bf16f32_f32_nhwckrsc";
constexpr const char* kElementwise = "vectorized_elementwise_kernel";
constexpr const char* kReduction = "reduce_kernel";
constexpr const char* kAllReduce = "ncclDevKernel_AllReduce_Sum_f32_RING_LL";

inline void check(cudaError_t error) {
  if (error != cudaSuccess) std::abort();
}

inline void setDuration(double millis) {
  cudasim::setWorkDuration(std::chrono::nanoseconds(static_cast<int64_t>(1e6 * millis)));
}

inline void launch(const char* kernel, double millis, cudaStream_t stream = nullptr) {
  static std::set<const char*> registered;
  if (registered.insert(kernel).second) {
    __cudaRegisterFunction(nullptr, kernel, nullptr, kernel, -1, nullptr, nullptr, nullptr, nullptr,
                           nullptr);
  }
  setDuration(millis);
  check(cudaLaunchKernel(kernel, dim3(1024), dim3(256), nullptr, 0, stream));
}

/// The time is spread over five classes of kernel, so that none of them is the cause.
inline void runModel(double millis) {
  [[autoprof::range("model")]] {
    for (const char* kernel : {kConvolution, kGemm, kAttention, kElementwise, kReduction})
      launch(kernel, millis / 5);
  }
}

inline void synchronize() {
  check(cudaDeviceSynchronize());
}

inline cudaStream_t makeStream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

/// What `later` gets from now on starts after what `earlier` has now.
inline void order(cudaStream_t earlier, cudaStream_t later) {
  static cudaEvent_t event = nullptr;
  if (!event) check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  check(cudaEventRecord(event, earlier));
  check(cudaStreamWaitEvent(later, event, 0));
}
