// Allocations. Device memory is only addresses: kernels do not run and copies move nothing.
#pragma once

#include <cupti.h>

#include <atomic>
#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <vector>

// NOLINTNEXTLINE(readability-identifier-naming): cuda.h names it.
struct CUmemPoolHandle_st {
  int device = 0;
  size_t used = 0;
  std::atomic<size_t> reserved = 0;
  std::atomic<size_t> threshold = 0;  // what it keeps when the program waits for the device
  std::atomic<bool> destroyed = false;
};

namespace cudasim {

constexpr size_t roundUp(size_t bytes, size_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

struct Place {
  CUpti_ActivityMemoryKind kind = CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
  int device = -1;
  CUmemoryPool pool = nullptr;

  bool onDevice() const { return kind == CUPTI_ACTIVITY_MEMORY_KIND_DEVICE; }
};

class Memory {
 public:
  static constexpr size_t kAlignment = 512;
  static constexpr size_t kCapacity = size_t{80} << 30;

  // These two give 0 if the device is full. An address that was freed is the first to be used.
  CUdeviceptr allocate(int device, size_t bytes, CUcontext owner = nullptr);
  CUdeviceptr allocate(CUmemoryPool pool, size_t bytes);
  void* allocatePinned(size_t bytes, CUcontext owner = nullptr);
  void pin(void* host, size_t bytes, CUcontext owner);
  CUdeviceptr reserveAddresses(size_t bytes);
  CUresult release(uintptr_t address);
  void releaseAllOf(CUcontext owner);

  CUmemoryPool createPool(int device);
  CUmemoryPool defaultPool(int device);
  void trim(CUmemoryPool pool, size_t keep);
  void trimToThresholds();

  Place placeOf(const void* pointer);
  size_t unused(int device);

 private:
  struct Block {
    size_t bytes;
    Place place;
    CUcontext owner;
    std::vector<char> contents{};
  };

  std::recursive_mutex mutex_;
  std::map<uintptr_t, Block> blocks_;
  std::multimap<size_t, uintptr_t> freedBySize_;
  std::deque<CUmemPoolHandle_st> pools_;
  std::map<int, CUmemoryPool> defaultPools_;
  uintptr_t nextAddress_ = 0x2000'0000'0000;
};

Memory& memory();

}  // namespace cudasim
