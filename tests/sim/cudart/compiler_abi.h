// The functions that nvcc's and Clang's generated code calls. The toolkit declares them only to
// its own compiler.
#pragma once

#include <cuda_runtime_api.h>

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" {
void** __cudaRegisterFatBinary(void* binary);
void __cudaRegisterFatBinaryEnd(void** module);
void __cudaUnregisterFatBinary(void** module);
char __cudaInitModule(void** module);
void __cudaRegisterFunction(void** module, const char* stub, char* deviceFunction, const char* name,
                            int threadLimit, uint3* thread, uint3* block, dim3* blockSize,
                            dim3* gridSize, int* warpSize);
void __cudaRegisterVar(void** module, char* host, char* device, const char* name, int isExtern,
                       size_t bytes, int isConstant, int isGlobal);
void __cudaRegisterManagedVar(void** module, void** host, char* device, const char* name,
                              int isExtern, size_t bytes, int isConstant, int isGlobal);
unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t sharedBytes,
                                     cudaStream_t stream);
cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* sharedBytes, void* stream);
cudaError_t __cudaGetKernel(cudaKernel_t* kernel, const void* stub);
cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void** arguments,
                               size_t sharedBytes, cudaStream_t stream);
cudaError_t __cudaLaunchKernel_ptsz(cudaKernel_t kernel, dim3 grid, dim3 block, void** arguments,
                                    size_t sharedBytes, cudaStream_t stream);
cudaError_t cudaLaunchKernel_ptsz(const void* stub, dim3 grid, dim3 block, void** arguments,
                                  size_t sharedBytes, cudaStream_t stream);
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
