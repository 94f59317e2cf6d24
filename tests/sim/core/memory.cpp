#include "memory.h"

#include <algorithm>

#include "contract.h"

namespace cudasim {
namespace {

constexpr size_t kPoolChunk = size_t{32} << 20;

}  // namespace

CUdeviceptr Memory::allocate(int device, size_t bytes, CUcontext owner) {
  const std::lock_guard lock(mutex_);
  if (bytes > unused(device)) {
    for (CUmemPoolHandle_st& pool : pools_) trim(&pool, 0);
    if (bytes > unused(device)) return 0;
  }
  const CUdeviceptr address = reserveAddresses(bytes);
  blocks_[address] = {bytes, {CUPTI_ACTIVITY_MEMORY_KIND_DEVICE, device}, owner};
  return address;
}

CUdeviceptr Memory::allocate(CUmemoryPool pool, size_t bytes) {
  const std::lock_guard lock(mutex_);
  const size_t needed = std::max<size_t>(roundUp(pool->used + bytes, kPoolChunk), pool->reserved);
  if (needed - pool->reserved > unused(pool->device)) return 0;
  pool->reserved = needed;
  pool->used += bytes;
  const CUdeviceptr address = reserveAddresses(bytes);
  blocks_[address] = {bytes, {CUPTI_ACTIVITY_MEMORY_KIND_DEVICE, pool->device, pool}, nullptr};
  return address;
}

void* Memory::allocatePinned(size_t bytes, CUcontext owner) {
  const std::lock_guard lock(mutex_);
  std::vector<char> contents(bytes + 1);
  void* host = contents.data();
  pin(host, bytes, owner);
  blocks_[reinterpret_cast<uintptr_t>(host)].contents = std::move(contents);
  return host;
}

void Memory::pin(void* host, size_t bytes, CUcontext owner) {
  const std::lock_guard lock(mutex_);
  blocks_[reinterpret_cast<uintptr_t>(host)] = {bytes, {CUPTI_ACTIVITY_MEMORY_KIND_PINNED}, owner};
}

CUdeviceptr Memory::reserveAddresses(size_t bytes) {
  const std::lock_guard lock(mutex_);
  const size_t extent = roundUp(bytes + 1, kAlignment);
  if (const auto freed = freedBySize_.extract(extent)) return freed.mapped();
  nextAddress_ += extent;
  return nextAddress_ - extent;
}

CUresult Memory::release(uintptr_t address) {
  const std::lock_guard lock(mutex_);
  const auto entry = blocks_.extract(address);
  if (!entry) return CUDA_ERROR_INVALID_VALUE;
  const Block& block = entry.mapped();
  if (block.place.pool) block.place.pool->used -= block.bytes;
  if (block.place.onDevice()) freedBySize_.emplace(roundUp(block.bytes + 1, kAlignment), address);
  return CUDA_SUCCESS;
}

void Memory::releaseAllOf(CUcontext owner) {
  const std::lock_guard lock(mutex_);
  for (auto next = blocks_.begin(); next != blocks_.end();) {
    const auto block = next++;
    if (block->second.owner == owner) release(block->first);
  }
}

CUmemoryPool Memory::createPool(int device) {
  const std::lock_guard lock(mutex_);
  CUmemoryPool pool = &pools_.emplace_back();
  pool->device = device;
  return pool;
}

CUmemoryPool Memory::defaultPool(int device) {
  const std::lock_guard lock(mutex_);
  CUmemoryPool& pool = defaultPools_[device];
  if (!pool) pool = createPool(device);
  return pool;
}

void Memory::trim(CUmemoryPool pool, size_t keep) {
  const std::lock_guard lock(mutex_);
  if (keep < pool->reserved) pool->reserved = roundUp(std::max(keep, pool->used), kPoolChunk);
}

void Memory::trimToThresholds() {
  const std::lock_guard lock(mutex_);
  for (CUmemPoolHandle_st& pool : pools_) trim(&pool, pool.threshold);
}

Place Memory::placeOf(const void* pointer) {
  const std::lock_guard lock(mutex_);
  const auto address = reinterpret_cast<uintptr_t>(pointer);
  const auto next = blocks_.upper_bound(address);
  if (next == blocks_.begin()) return {};
  const auto& [first, block] = *std::prev(next);
  return address - first < block.bytes ? block.place : Place();
}

size_t Memory::unused(int device) {
  const std::lock_guard lock(mutex_);
  size_t used = 0;
  for (const auto& [address, block] : blocks_)
    if (block.place.device == device && !block.place.pool) used += block.bytes;
  for (const CUmemPoolHandle_st& pool : pools_)
    if (pool.device == device) used += pool.reserved;
  return kCapacity - used;
}

Memory& memory() {
  return immortal<Memory>();
}

}  // namespace cudasim
