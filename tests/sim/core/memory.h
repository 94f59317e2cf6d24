// Allocations. Device memory is only addresses: kernels do not run and copies move nothing.
#pragma once

#include <cupti.h>

#include <cstdint>
#include <cstdlib>
#include <map>
#include <mutex>

namespace cudasim {

struct Place {
  CUpti_ActivityMemoryKind kind = CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
  int device = -1;

  bool onDevice() const { return kind == CUPTI_ACTIVITY_MEMORY_KIND_DEVICE; }
};

class Memory {
 public:
  CUdeviceptr allocate(int device, size_t bytes) {
    const std::lock_guard lock(mutex_);
    const uintptr_t address = nextAddress_;
    nextAddress_ += (bytes / kAlignment + 1) * kAlignment;
    blocks_[address] = {bytes, {CUPTI_ACTIVITY_MEMORY_KIND_DEVICE, device}};
    return address;
  }

  void* allocatePinned(size_t bytes) {
    const std::lock_guard lock(mutex_);
    void* host = std::calloc(bytes, 1);
    blocks_[reinterpret_cast<uintptr_t>(host)] = {bytes, {CUPTI_ACTIVITY_MEMORY_KIND_PINNED}};
    return host;
  }

  CUresult release(uintptr_t address) {
    const std::lock_guard lock(mutex_);
    const auto block = blocks_.extract(address);
    if (!block) return CUDA_ERROR_INVALID_VALUE;
    if (!block.mapped().place.onDevice()) std::free(reinterpret_cast<void*>(address));
    return CUDA_SUCCESS;
  }

  Place placeOf(const void* pointer) {
    const std::lock_guard lock(mutex_);
    const auto address = reinterpret_cast<uintptr_t>(pointer);
    const auto next = blocks_.upper_bound(address);
    if (next == blocks_.begin()) return {};
    const auto& [first, block] = *std::prev(next);
    return address - first < block.bytes ? block.place : Place();
  }

 private:
  static constexpr size_t kAlignment = 512;

  struct Block {
    size_t bytes;
    Place place;
  };

  std::mutex mutex_;
  std::map<uintptr_t, Block> blocks_;
  uintptr_t nextAddress_ = 0x2000'0000'0000;
};

Memory& memory();

}  // namespace cudasim
