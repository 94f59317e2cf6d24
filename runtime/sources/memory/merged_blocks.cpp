#include "sources/memory/merged_blocks.h"

#include <algorithm>
#include <array>

namespace autoprof::memory {
namespace {

/// glibc gives threads heaps of 64 MiB, so a stretch is mostly one thread's.
uint64_t stretchOf(uint64_t address) {
  return address >> 26U;
}

bool mayMerge(const BlockTable::Slot& slot) {
  return slot.key != 0 && slot.block.kind == MemoryBlock::Kind::Whole && !slot.isOrdered &&
         !slot.isSplit;
}

}  // namespace

uint64_t MergedBlocks::takeSmallest(BlockTable& table) {
  std::array<size_t, 65> counts{};
  for (const BlockTable::Slot& slot : table) {
    if (mayMerge(slot)) ++counts[magnitudeOf(slot.block.size)];
  }
  size_t largest = 0;
  for (size_t sum = counts[0]; sum < table.size() / 4 && largest + 1 < counts.size();) {
    sum += counts[++largest];
  }

  const size_t before = table.size();
  for (BlockTable::Slot& slot : table) {
    // Erasing moves another block into the slot.
    while (mayMerge(slot) && magnitudeOf(slot.block.size) <= largest) {
      add(slot.block);
      table.erase(slot);
    }
  }
  return before - table.size();
}

void MergedBlocks::add(const MemoryBlock& block) {
  Sum& sum = sums_[{block.space, stretchOf(block.address), block.ranges}];
  sum.lastAddress = std::max(sum.lastAddress, block.address);
  if (sum.count++ == 0) {
    sum.block = block;
    return;
  }
  sum.block.address = std::min(sum.block.address, block.address);
  sum.block.size += block.size;
  if (sum.block.native != block.native) sum.block.native = 0;
  if (sum.block.step != block.step) sum.block.step = 0;
}

std::optional<MemoryBlock> MergedBlocks::free(Space space, uint64_t address) {
  const auto first = sums_.lower_bound({space, stretchOf(address), 0});
  const auto last = sums_.lower_bound({space, stretchOf(address) + 1, 0});
  if (first == last) return std::nullopt;
  // Of the sums that span the address, the narrowest. One of the others if a guess has emptied it.
  const auto distance = [&](const Sum& sum) {
    const bool spans = sum.block.address <= address && address <= sum.lastAddress;
    return spans ? sum.lastAddress - sum.block.address : UINT64_MAX;
  };
  const auto best = std::min_element(
      first, last, [&](auto& a, auto& b) { return distance(a.second) < distance(b.second); });

  Sum& sum = best->second;
  MemoryBlock block = sum.block;
  block.address = address;
  block.size /= sum.count;
  sum.block.size -= block.size;
  if (--sum.count == 0) sums_.erase(best);
  return block;
}

void MergedBlocks::addTo(RecordBuffer& state) const {
  for (const auto& [key, sum] : sums_) state.add(LiveBlockRecord{sum.block});
}

}  // namespace autoprof::memory
