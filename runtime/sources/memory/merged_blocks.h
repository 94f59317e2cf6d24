#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <tuple>

#include "sources/memory/block_table.h"

namespace autoprof::memory {

/// Small blocks for which the table has no room, as one sum for each owner and stretch of
/// addresses.
class MergedBlocks {
 public:
  /// Moves the table's smallest blocks here, a quarter of all or more, and returns how many.
  /// `isOrdered` ones stay.
  uint64_t takeSmallest(BlockTable& table);

  /// Takes out one block of the mean size, from a sum that may hold this address.
  std::optional<MemoryBlock> free(Space space, uint64_t address);

  void addTo(RecordBuffer& state) const;

 private:
  struct Sum {
    MemoryBlock block;  ///< at the lowest address, with what the origins have in common
    uint64_t lastAddress = 0;
    uint64_t count = 0;
  };

  void add(const MemoryBlock& block);

  /// By space, stretch and ranges.
  std::map<std::tuple<Space, uint64_t, StackId>, Sum> sums_;
};

}  // namespace autoprof::memory
