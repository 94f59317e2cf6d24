// libcudart: allocators. As on a real card, each calls one of the driver's.

#include "entry.h"

using namespace cudasim;

namespace {

CUdeviceptr* asResult(void** pointer) {
  return reinterpret_cast<CUdeviceptr*>(pointer);
}

}  // namespace

cudaError_t cudaMalloc(void** pointer, size_t bytes) {
  return RUNTIME_CALL(cudaMalloc_v3020, pointer, bytes)([&] {
    *pointer = nullptr;
    return bytes ? DRIVER(cuMemAlloc)(asResult(pointer), bytes) : CUDA_SUCCESS;
  });
}

cudaError_t cudaMallocPitch(void** pointer, size_t* pitch, size_t width, size_t height) {
  return RUNTIME_CALL(cudaMallocPitch_v3020, pointer, pitch, width, height)(
      [&] { return DRIVER(cuMemAllocPitch)(asResult(pointer), pitch, width, height, 4); });
}

cudaError_t cudaMallocManaged(void** pointer, size_t bytes, unsigned flags) {
  return RUNTIME_CALL(cudaMallocManaged_v6000, pointer, bytes, flags)(
      [&] { return DRIVER(cuMemAllocManaged)(asResult(pointer), bytes, flags); });
}

cudaError_t cudaFree(void* pointer) {
  return RUNTIME_CALL(cudaFree_v3020,
                      pointer)([&] { return DRIVER(cuMemFree)(*asResult(&pointer)); });
}

cudaError_t cudaHostAlloc(void** pointer, size_t bytes, unsigned flags) {
  return RUNTIME_CALL(cudaHostAlloc_v3020, pointer, bytes,
                      flags)([&] { return DRIVER(cuMemHostAlloc)(pointer, bytes, flags); });
}

cudaError_t cudaFreeHost(void* pointer) {
  return RUNTIME_CALL(cudaFreeHost_v3020, pointer)([&] { return DRIVER(cuMemFreeHost)(pointer); });
}

cudaError_t cudaHostRegister(void* pointer, size_t bytes, unsigned flags) {
  return RUNTIME_CALL(cudaHostRegister_v4000, pointer, bytes,
                      flags)([&] { return DRIVER(cuMemHostRegister)(pointer, bytes, flags); });
}

cudaError_t cudaHostUnregister(void* pointer) {
  return RUNTIME_CALL(cudaHostUnregister_v4000,
                      pointer)([&] { return DRIVER(cuMemHostUnregister)(pointer); });
}

cudaError_t cudaMallocArray(cudaArray_t* array, const cudaChannelFormatDesc* format, size_t width,
                            size_t height, unsigned flags) {
  return RUNTIME_CALL(cudaMallocArray_v3020, array, format, width, height, flags)([&] {
    if (format->f != cudaChannelFormatKindFloat || format->x != 32) return CUDA_ERROR_NOT_SUPPORTED;
    const auto channels = static_cast<unsigned>(format->x + format->y + format->z + format->w) / 32;
    const CUDA_ARRAY3D_DESCRIPTOR shape{width, height, 0, CU_AD_FORMAT_FLOAT, channels, flags};
    return DRIVER(cuArray3DCreate)(reinterpret_cast<CUarray*>(array), &shape);
  });
}

cudaError_t cudaFreeArray(cudaArray_t array) {
  return RUNTIME_CALL(cudaFreeArray_v3020, array)(
      [&] { return DRIVER(cuArrayDestroy)(reinterpret_cast<CUarray>(array)); });
}

cudaError_t cudaMallocAsync(void** pointer, size_t bytes, cudaStream_t stream) {
  return RUNTIME_CALL(cudaMallocAsync_v11020, pointer, bytes, stream)(
      [&] { return DRIVER(cuMemAllocAsync)(asResult(pointer), bytes, stream); });
}

cudaError_t cudaMallocFromPoolAsync(void** pointer, size_t bytes, cudaMemPool_t pool,
                                    cudaStream_t stream) {
  return RUNTIME_CALL(cudaMallocFromPoolAsync_v11020, pointer, bytes, pool, stream)(
      [&] { return DRIVER(cuMemAllocFromPoolAsync)(asResult(pointer), bytes, pool, stream); });
}

cudaError_t cudaFreeAsync(void* pointer, cudaStream_t stream) {
  return RUNTIME_CALL(cudaFreeAsync_v11020, pointer,
                      stream)([&] { return DRIVER(cuMemFreeAsync)(*asResult(&pointer), stream); });
}
