// libc10_cuda.so, for the simulator. It gets memory and reports it as c10/cuda/
// CUDACachingAllocator.cpp does: after it has a block's segment, with totals that have the change.
#include <c10/core/Allocator.h>
#include <cuda.h>
#include <cuda_runtime_api.h>

namespace {

constexpr size_t kMapping = 2 << 20;
const c10::Device kDevice(c10::DeviceType::CUDA, 0);
size_t allocated = 0;
size_t reserved = 0;

}  // namespace

extern "C" {

void* reserve(size_t bytes) {
  void* segment = nullptr;
  if (cudaMalloc(&segment, bytes) == cudaSuccess) reserved += bytes;
  return segment;
}

void release(void* segment, size_t bytes) {
  cudaFree(segment);
  reserved -= bytes;
}

// As with expandable_segments.
void* map(size_t bytes) {
  CUdeviceptr start = 0;
  cuMemAddressReserve(&start, bytes, 0, 0, 0);
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  for (size_t offset = 0; offset < bytes; offset += kMapping) {
    CUmemGenericAllocationHandle handle = 0;
    cuMemCreate(&handle, kMapping, &properties, 0);
    cuMemMap(start + offset, kMapping, 0, handle, 0);
  }
  reserved += bytes;
  return reinterpret_cast<void*>(start);
}

// A negative size frees the block.
void change(void* block, int64_t bytes) {
  allocated += bytes;
  c10::reportMemoryUsageToProfiler(block, bytes, allocated, reserved, kDevice);
}

void giveUp(int64_t bytes) {
  c10::reportOutOfMemoryToProfiler(bytes, allocated, reserved, kDevice);
}
}
