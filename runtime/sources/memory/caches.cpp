// The ledger's handling of a cache: a pool that reports its blocks and its totals, but not its
// segments, as PyTorch's for CUDA does. An allocation becomes a segment once a block lies in it.
#include <algorithm>
#include <utility>

#include "sources/memory/ledger.h"

namespace autoprof::memory {

void Ledger::allocateInCache(const MemoryBlock& block, Moment moment) {
  adoptSegmentsUnder(block, moment);
  reconcile(block.space, static_cast<int64_t>(block.size));
  add(keyOf(Layer::Pool, block.space, block.address), block, moment);
}

void Ledger::freeInCache(const MemoryBlock& block, Moment moment) {
  reconcile(block.space, -static_cast<int64_t>(block.size));
  const uint64_t key = keyOf(Layer::Pool, block.space, block.address);
  MemoryBlock& older = caches_[block.space].older;
  if (blocks_.find(key).key != 0 || block.size > older.size) {
    remove(key, block.space, block.address, moment);
    return;
  }
  older.size -= block.size;
  MemoryBlock part = older;
  part.address = block.address;
  part.size = block.size;
  countFree(part, moment);
}

void Ledger::adoptSegmentsUnder(const MemoryBlock& block, Moment moment) {
  orderBlocks();
  const uint64_t key = keyOf(Layer::System, block.space, block.address);
  auto next = orderedKeys_.upper_bound(key);
  if (next != orderedKeys_.begin() && *std::prev(next) >= keyOf(Layer::System, block.space, 0)) {
    --next;
  }
  // With expandable segments, one block can lie in many mappings.
  for (; next != orderedKeys_.end() && *next < key + block.size; ++next) {
    const BlockTable::Slot& slot = blocks_.find(*next);
    if (slot.isSplit || slot.block.address + slot.block.size <= block.address) continue;
    MemoryBlock segment = slot.block;
    segment.kind = MemoryBlock::Kind::Segment;
    addSegment(segment, moment);
    Cache& cache = caches_[block.space];
    cache.segments[segment.address] = static_cast<int64_t>(segment.size);
    cache.inSegments += static_cast<int64_t>(segment.size);
  }
}

void Ledger::releaseFromCache(Space space, uint64_t address, Moment moment) {
  const auto cache = caches_.find(space);
  if (cache == caches_.end()) return;
  const auto segment = cache->second.segments.extract(address);
  if (!segment) return;
  cache->second.inSegments -= segment.mapped();
  removeSegment(keyOf(Layer::Segment, space, address), moment);
}

bool Ledger::takeFirstTotals(Space space) {
  const auto cache = caches_.find(space);
  if (cache == caches_.end()) return false;
  if (!cache->second.isReconciled) reconcile(space, 0);
  return true;
}

/// The cache's totals tell what it had before tracking began, or got unseen. They include `change`.
void Ledger::reconcile(Space space, int64_t change) {
  Cache& cache = caches_[space];
  const int64_t unseen = std::max<int64_t>(cache.reserved - cache.inSegments, 0);
  if (unseen != cache.unseen) reserve(space, unseen - std::exchange(cache.unseen, unseen));
  if (std::exchange(cache.isReconciled, true)) return;
  cache.older.space = space;
  cache.older.kind = MemoryBlock::Kind::Pooled;
  cache.older.size = std::max<int64_t>(cache.allocated - change, 0);
  cache.older.ranges = stackOfOlderBlocks();
  changePeriods([&](Period& period) { period.stats.inherit(cache.older); });
}

}  // namespace autoprof::memory
