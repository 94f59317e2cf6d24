#pragma once

#include <cstddef>
#include <cstdint>
#include <new>
#include <utility>
#include <vector>

#include "record/clock.h"
#include "trace/memory_records.h"

namespace autoprof::memory {

/// The live blocks, by key. It sees every malloc and free of the program, so it is one flat array
/// and allocates only to grow.
class BlockTable {
 public:
  struct Slot {
    uint64_t key = 0;  ///< 0 for an empty slot
    Ticks time = 0;
    uint64_t eventNumber = 0;
    MemoryBlock block;
    bool isAdopted = false;  ///< by a pool as its segment, and so no longer counted by itself
  };

  /// The slot that has the key, or else the empty one for it. Valid until the next change.
  Slot& find(uint64_t key) {
    size_t index = home(key);
    while (slots_[index].key != key && slots_[index].key != 0) index = after(index);
    return slots_[index];
  }

  /// Starts to fetch what `find` and `erase` will read first.
  void prefetch(uint64_t key) const {
    const char* first = reinterpret_cast<const char*>(&slots_[home(key)]);
    __builtin_prefetch(first, 1);
    __builtin_prefetch(first + sizeof(Slot) - 1, 1);
    __builtin_prefetch(&slots_[after(home(key))], 1);
  }

  /// The key must be absent. Null if the table is full and memory has run out.
  Slot* insert(uint64_t key) {
    if (size_ >= growAt_) grow();
    if (size_ >= slots_.size() / 8 * 7) return nullptr;
    ++size_;
    Slot& slot = find(key);
    slot.key = key;
    slot.isAdopted = false;
    return &slot;
  }

  void erase(Slot& slot) {
    // Later slots move up, as a search stops at the first empty one.
    auto hole = static_cast<size_t>(&slot - slots_.data());
    for (size_t index = after(hole); slots_[index].key != 0; index = after(index)) {
      if (((index - home(slots_[index].key)) & mask_) >= ((index - hole) & mask_)) {
        slots_[std::exchange(hole, index)] = slots_[index];
      }
    }
    slots_[hole].key = 0;
    --size_;
  }

  /// Empty ones too.
  const std::vector<Slot>& slots() const { return slots_; }
  size_t size() const { return size_; }

 private:
  static constexpr size_t kFirstCapacity = 1024;

  size_t home(uint64_t key) const { return (key * 0x9E3779B97F4A7C15 >> 28U) & mask_; }
  size_t after(size_t index) const { return (index + 1) & mask_; }

  void grow() {
    std::vector<Slot> old;
    try {
      old = std::exchange(slots_, std::vector<Slot>(2 * slots_.size()));
    } catch (const std::bad_alloc&) {
      // The program is about to run out too, and then the table is needed most.
      growAt_ += slots_.size() / 8;
      return;
    }
    mask_ = slots_.size() - 1;
    growAt_ = slots_.size() / 2;
    for (const Slot& slot : old) {
      if (slot.key != 0) find(slot.key) = slot;
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(kFirstCapacity);
  size_t mask_ = kFirstCapacity - 1;
  size_t growAt_ = kFirstCapacity / 2;
  size_t size_ = 0;
};

}  // namespace autoprof::memory
