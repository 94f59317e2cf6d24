// libcudart: registering and launching kernels, in each way that the compilers do it.

#include <cstdlib>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "compiler_abi.h"
#include "core/contract.h"
#include "core/gpu.h"
#include "entry.h"

using namespace cudasim;

namespace {

class Stubs {
 public:
  void add(const void* stub, const char* name) {
    const std::lock_guard lock(mutex_);
    functions_[stub] = gpu().function(name);
  }

  CUfunction find(const void* stub) {
    const std::lock_guard lock(mutex_);
    const auto found = functions_.find(stub);
    if (found == functions_.end()) misuse("a kernel was launched that was never registered");
    return found->second;
  }

 private:
  std::mutex mutex_;
  std::unordered_map<const void*, CUfunction> functions_;
};

// A stack, because a launch's arguments may launch kernels themselves.
thread_local std::vector<cudaLaunchConfig_t> configurations;

// CUDA 13 asks the driver for the name first, in a call of its own.
CUfunction lookUp(cudaKernel_t kernel) {
  const char* name = nullptr;
  if (startDriver() == cudaSuccess) DRIVER(cuKernelGetName)(&name, kernel);
  return reinterpret_cast<CUfunction>(kernel);
}

// All four forms of a launch have the same arguments.
cudaError_t launch(uint32_t id, CUfunction function, const cudaLaunchKernel_v7000_params& call,
                   cudaStream_t defaultStream) {
  const auto body = [&] {
    return DRIVER(cuLaunchKernel)(function, call.gridDim.x, call.gridDim.y, call.gridDim.z,
                                  call.blockDim.x, call.blockDim.y, call.blockDim.z, call.sharedMem,
                                  call.stream ? call.stream : defaultStream, call.args, nullptr);
  };
  return runtimeCall(id, &call, body, Binds::Yes, function->name.c_str());
}

}  // namespace

// NOLINTBEGIN(readability-named-parameter)
void** __cudaRegisterFatBinary(void*) {
  static void* module = nullptr;
  return &module;
}

void __cudaRegisterFatBinaryEnd(void**) {}

void __cudaUnregisterFatBinary(void**) {}

char __cudaInitModule(void**) {
  return 1;
}

void __cudaRegisterFunction(void**, const char* stub, char*, const char* name, int, uint3*, uint3*,
                            dim3*, dim3*, int*) {
  immortal<Stubs>().add(stub, name);
}

void __cudaRegisterVar(void**, char*, char*, const char*, int, size_t, int, int) {}

void __cudaRegisterManagedVar(void**, void** host, char*, const char*, int, size_t bytes, int,
                              int) {
  *host = std::calloc(bytes, 1);
}
// NOLINTEND(readability-named-parameter)

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t sharedBytes,
                                     cudaStream_t stream) {
  configurations.push_back({grid, block, sharedBytes, stream, nullptr, 0});
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* sharedBytes, void* stream) {
  if (configurations.empty()) return cudaErrorMissingConfiguration;
  *grid = configurations.back().gridDim;
  *block = configurations.back().blockDim;
  *sharedBytes = configurations.back().dynamicSmemBytes;
  *static_cast<cudaStream_t*>(stream) = configurations.back().stream;
  configurations.pop_back();
  return cudaSuccess;
}

cudaError_t __cudaGetKernel(cudaKernel_t* kernel, const void* stub) {
  *kernel = reinterpret_cast<cudaKernel_t>(immortal<Stubs>().find(stub));
  return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void** arguments,
                               size_t sharedBytes, cudaStream_t stream) {
  return launch(CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000, lookUp(kernel),
                {kernel, grid, block, arguments, sharedBytes, stream}, nullptr);
}

cudaError_t __cudaLaunchKernel_ptsz(cudaKernel_t kernel, dim3 grid, dim3 block, void** arguments,
                                    size_t sharedBytes, cudaStream_t stream) {
  return launch(CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_ptsz_v7000, lookUp(kernel),
                {kernel, grid, block, arguments, sharedBytes, stream}, cudaStreamPerThread);
}

cudaError_t cudaLaunchKernel(const void* stub, dim3 grid, dim3 block, void** arguments,
                             size_t sharedBytes, cudaStream_t stream) {
  return launch(CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000, immortal<Stubs>().find(stub),
                {stub, grid, block, arguments, sharedBytes, stream}, nullptr);
}

cudaError_t cudaLaunchKernel_ptsz(const void* stub, dim3 grid, dim3 block, void** arguments,
                                  size_t sharedBytes, cudaStream_t stream) {
  return launch(CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_ptsz_v7000, immortal<Stubs>().find(stub),
                {stub, grid, block, arguments, sharedBytes, stream}, cudaStreamPerThread);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* stub,
                                void** arguments) {
  CUfunction function = immortal<Stubs>().find(stub);
  const auto [gridX, gridY, gridZ] = config->gridDim;
  const auto [blockX, blockY, blockZ] = config->blockDim;
  const auto sharedBytes = static_cast<unsigned>(config->dynamicSmemBytes);
  const CUlaunchConfig driverConfig{gridX,  gridY,       gridZ,          blockX,  blockY,
                                    blockZ, sharedBytes, config->stream, nullptr, 0};
  return RUNTIME_CALL(cudaLaunchKernelExC_v11060, config, stub, arguments)(
      [&] { return DRIVER(cuLaunchKernelEx)(&driverConfig, function, arguments, nullptr); },
      Binds::Yes, function->name.c_str());
}
