#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <utility>

#include "log/arena.h"
#include "log/clock.h"
#include "model/memory.h"

namespace autoprof::memory {

/// A pool's first block, its segment and the allocation under it all have one address.
enum class Layer : uint64_t { System, Pool, Segment };

/// The keys of one layer and space are in the order of their addresses.
constexpr uint64_t keyOf(Layer layer, Space space, uint64_t address) {
  constexpr uint64_t kAddressBits = (uint64_t{1} << 54U) - 1;
  constexpr uint64_t kNeverZero = uint64_t{1} << 63U;
  return kNeverZero | uint64_t{space} << 56U | static_cast<uint64_t>(layer) << 54U |
         (address & kAddressBits);
}

constexpr Layer layerOf(uint64_t key) {
  return static_cast<Layer>(key >> 54U & 3U);
}

/// The live blocks, by key. It sees every malloc and free of the program, so it is one flat array.
/// That is mapped, so that it never draws on the reserve.
class BlockTable {
 public:
  struct Slot {
    uint64_t key;  ///< 0 for an empty slot
    Ticks time;
    uint64_t eventNumber;
    MemoryBlock block;
    bool isOrdered;  ///< whether the ledger also finds it by an address inside it
    bool isSplit;    ///< by a pool's segment, and so counted by its pieces
  };

  BlockTable() {
    if (!slots_) throw std::bad_alloc();
  }

  /// The slot that has the key, or else the empty one for it. Valid until the next change.
  Slot& find(uint64_t key) {
    size_t index = home(key);
    while (slots_[index].key != key && slots_[index].key != 0) index = after(index);
    return slots_[index];
  }

  /// Starts to fetch what `find` and `erase` will read first.
  /// GCC drops a call of a function that only prefetches, unless it is inlined early.
  [[gnu::always_inline]] void prefetch(uint64_t key) const {
    const char* first = reinterpret_cast<const char*>(&slots_[home(key)]);
    __builtin_prefetch(first, 1);
    __builtin_prefetch(first + sizeof(Slot) - 1, 1);
    __builtin_prefetch(&slots_[after(home(key))], 1);
  }

  /// The key must be absent, and some slots must stay empty.
  Slot& insert(uint64_t key) {
    ++size_;
    Slot& slot = find(key);
    slot.key = key;
    slot.isOrdered = slot.isSplit = false;
    return slot;
  }

  void erase(Slot& slot) {
    // Later slots move up, as a search stops at the first empty one.
    auto hole = static_cast<size_t>(&slot - begin());
    for (size_t index = after(hole); slots_[index].key != 0; index = after(index)) {
      if (((index - home(slots_[index].key)) & mask_) >= ((index - hole) & mask_)) {
        slots_[std::exchange(hole, index)] = slots_[index];
      }
    }
    slots_[hole].key = 0;
    --size_;
  }

  /// Doubles the capacity, if there is memory for that.
  bool grow() {
    const size_t oldCapacity = capacity();
    Slots larger = mapSlots(2 * oldCapacity);
    if (!larger) return false;
    const Slots old = std::exchange(slots_, std::move(larger));
    mask_ = 2 * oldCapacity - 1;
    for (size_t index = 0; index < oldCapacity; ++index) {
      if (old[index].key != 0) find(old[index].key) = old[index];
    }
    return true;
  }

  /// Empty ones too.
  Slot* begin() const { return slots_.get(); }
  Slot* end() const { return begin() + capacity(); }
  size_t capacity() const { return mask_ + 1; }
  size_t size() const { return size_; }

 private:
  static constexpr size_t kFirstCapacity = 1024;

  struct Unmap {
    size_t bytes;
    void operator()(Slot* slots) const { munmap(slots, bytes); }
  };
  using Slots = std::unique_ptr<Slot[], Unmap>;

  static Slots mapSlots(size_t count) {
    return {static_cast<Slot*>(mapMemory(count * sizeof(Slot))), {count * sizeof(Slot)}};
  }

  size_t home(uint64_t key) const { return (key * 0x9E3779B97F4A7C15 >> 28U) & mask_; }
  size_t after(size_t index) const { return (index + 1) & mask_; }

  Slots slots_ = mapSlots(kFirstCapacity);
  size_t mask_ = kFirstCapacity - 1;
  size_t size_ = 0;
};

}  // namespace autoprof::memory
