#include "log/arena.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>

#include "log/reserve.h"

namespace autoprof {

void* mapMemory(size_t bytes) {
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return memory == MAP_FAILED ? nullptr : memory;
}

void* growMapping(void* memory, size_t bytes, size_t newBytes) {
  if (!memory) return mapMemory(newBytes);
  void* moved = mremap(memory, bytes, newBytes, MREMAP_MAYMOVE);
  return moved == MAP_FAILED ? nullptr : moved;
}

void* mapHugePage() {
  auto* area = static_cast<char*>(mapMemory(2 * kHugePageBytes));
  if (!area) return nullptr;
  const size_t lead = -reinterpret_cast<uintptr_t>(area) % kHugePageBytes;
  char* page = area + lead;
  if (lead > 0) munmap(area, lead);
  munmap(page + kHugePageBytes, kHugePageBytes - lead);
  madvise(page, kHugePageBytes, MADV_HUGEPAGE);
  return page;
}

void* Arena::allocate(size_t bytes, size_t alignment) {
  if (!std::align(alignment, bytes, free_, freeBytes_)) {
    const size_t blockBytes = std::max(bytes, size_t{256} * 1024);
    void* block = mapMemory(blockBytes);
    // A thread's first range may come after the program has used up its memory.
    if (!block) {
      block = takeFromReserve(blockBytes);
      if (!block) return nullptr;
      std::memset(block, 0, blockBytes);
    }
    free_ = block;
    freeBytes_ = blockBytes;
  }
  void* memory = free_;
  free_ = static_cast<char*>(free_) + bytes;
  freeBytes_ -= bytes;
  return memory;
}

}  // namespace autoprof
