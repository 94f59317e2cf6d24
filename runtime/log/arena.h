// Memory straight from the kernel. The recorder avoids malloc, because it may run in a signal
// handler that interrupted malloc, or on behalf of an instrumented allocator.
#pragma once

#include <cstddef>
#include <new>

namespace autoprof {

/// Zeroed memory, or null.
void* mapMemory(size_t bytes);
/// Moves a mapping to a larger one. On failure it returns null and leaves the old one.
void* growMapping(void* memory, size_t bytes, size_t newBytes);

constexpr size_t kHugePageBytes = size_t{2} << 20U;
/// One aligned huge page where the kernel has them, which spares 511 faults in 512. Null on
/// failure.
void* mapHugePage();

/// Hands out memory that is never freed. The caller does the locking.
class Arena {
 public:
  /// Null on failure.
  void* allocate(size_t bytes, size_t alignment);

  template <class T>
  T* make() {
    void* memory = allocate(sizeof(T), alignof(T));
    return memory ? new (memory) T : nullptr;
  }

 private:
  void* free_ = nullptr;
  size_t freeBytes_ = 0;
};

}  // namespace autoprof
