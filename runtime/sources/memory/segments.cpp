// The ledger's handling of pools. A segment mostly lies in an allocation that is already counted.
// That is then split, and only the pieces that no segment covers count as allocated.
#include <algorithm>

#include "sources/memory/ledger.h"

namespace autoprof::memory {
namespace {

using Kind = MemoryBlock::Kind;

// Smaller allocations are too many to keep in order, and are found by trying each address.
constexpr uint64_t kSmallestOrdered = 4096;
constexpr uint64_t kSmallestAlignment = 8;

uint64_t endOf(const MemoryBlock& block) {
  return block.address + block.size;
}

uint64_t systemKey(const MemoryBlock& block) {
  return keyOf(Layer::System, block.space, block.address);
}

/// What the block has between the two addresses, which may be nothing.
MemoryBlock partOf(MemoryBlock block, uint64_t begin, uint64_t end) {
  end = std::min(end, endOf(block));
  block.address = std::max(begin, block.address);
  block.size = end > block.address ? end - block.address : 0;
  return block;
}

}  // namespace

void Ledger::order(BlockTable::Slot& slot) {
  const Layer layer = layerOf(slot.key);
  if (layer == Layer::Pool || (layer == Layer::System && slot.block.size >= kSmallestOrdered)) {
    orderedKeys_.insert(slot.key);
    slot.isOrdered = true;
  }
}

/// The keys of those that may overlap the segment.
std::vector<uint64_t> Ledger::allocationsUnder(const MemoryBlock& segment) {
  const uint64_t key = systemKey(segment);
  auto first = orderedKeys_.upper_bound(key);
  if (first != orderedKeys_.begin() &&
      *std::prev(first) >= keyOf(Layer::System, segment.space, 0)) {
    --first;
  }
  std::vector<uint64_t> keys(first, orderedKeys_.upper_bound(key + segment.size));

  const uint64_t reach = kSmallestOrdered - std::min(segment.size, kSmallestOrdered);
  for (uint64_t back = segment.address % kSmallestAlignment; back <= reach;
       back += kSmallestAlignment) {
    const BlockTable::Slot& slot = blocks_.find(key - back);
    if (slot.key == 0) continue;
    if (!slot.isOrdered) keys.push_back(slot.key);
    break;
  }
  return keys;
}

void Ledger::orderBlocks() {
  if (std::exchange(hasPools_, true)) return;
  for (BlockTable::Slot& slot : blocks_) {
    if (slot.key != 0) order(slot);
  }
}

void Ledger::addSegment(const MemoryBlock& segment, Moment moment) {
  orderBlocks();
  // A segment that is reported again has changed its size, and keeps its blocks.
  const uint64_t key = keyOf(Layer::Segment, segment.space, segment.address);
  if (BlockTable::Slot& old = blocks_.find(key); old.key != 0) settle(old, moment);
  uncover(key, moment);

  for (const uint64_t under : allocationsUnder(segment)) {
    BlockTable::Slot& slot = blocks_.find(under);
    if (partOf(slot.block, segment.address, endOf(segment)).size == 0) continue;
    if (!slot.isSplit) {
      slot.isSplit =
          pieces_.emplace(under, Piece{slot.block, slot.eventNumber, slot.eventNumber, false})
              .second;
    }
    if (slot.isSplit) cover(slot, segment, moment);
  }
  add(key, segment, moment);
}

void Ledger::cover(const BlockTable::Slot& slot, const MemoryBlock& segment, Moment moment) {
  const MemoryBlock overlap = partOf(slot.block, segment.address, endOf(segment));
  auto next = pieces_.upper_bound(systemKey(overlap));
  if (next != pieces_.begin() && std::prev(next)->first >= slot.key) --next;
  while (next != pieces_.end() && next->first < systemKey(overlap) + overlap.size) {
    const Piece piece = next->second;
    const MemoryBlock part = partOf(piece.block, overlap.address, endOf(overlap));
    next = part.size == 0 ? std::next(next) : pieces_.erase(next);
    if (part.size == 0) continue;

    const MemoryBlock head = partOf(piece.block, 0, part.address);
    const MemoryBlock tail = partOf(piece.block, endOf(part), UINT64_MAX);
    retract(piece, part, head.size > 0 ? head : tail, moment);
    reserve(part.space, -static_cast<int64_t>(part.size));
    covers_.emplace(keyOf(Layer::Segment, segment.space, segment.address),
                    Cover{part, slot.key, slot.eventNumber});
    if (head.size > 0)
      pieces_[systemKey(head)] = {head, piece.countedAt, piece.listedAt, piece.wasSegment};
    if (tail.size == 0) continue;
    const uint64_t listedAt = head.size > 0 ? history_->count() : piece.listedAt;
    pieces_[systemKey(tail)] = {tail, piece.countedAt, listedAt, piece.wasSegment};
    if (head.size > 0) addEvent(tail, moment, false);
  }
}

/// As if only `rest` had been allocated.
void Ledger::retract(const Piece& piece, const MemoryBlock& part, const MemoryBlock& rest,
                     Moment moment) {
  const auto bytes = static_cast<int64_t>(part.size);
  const bool isAll = rest.size == 0 && piece.listedAt == piece.countedAt;
  changePeriods([&](Period& period) { period.stats.retract(part, piece.countedAt, isAll); });
  steps_.retract(part.space, bytes, piece.countedAt);
  history_->add(RetractionRecord{rest, piece.listedAt, piece.countedAt, bytes, moment.time});
}

void Ledger::removeSegment(uint64_t key, Moment moment) {
  const BlockTable::Slot& found = blocks_.find(key);
  if (found.key == 0) {
    changePeriods([](Period& period) { ++period.olderFrees; });
    return;
  }
  const uint64_t firstBlock = keyOf(Layer::Pool, found.block.space, found.block.address);
  const uint64_t pastBlocks = firstBlock + found.block.size;
  for (auto block = orderedKeys_.lower_bound(firstBlock);
       block != orderedKeys_.end() && *block < pastBlocks;) {
    settle(blocks_.find(*block++), moment);
  }
  settle(blocks_.find(key), moment);
  releasing_.emplace(moment.threadId, history_->count());
  uncover(key, moment);
}

/// What the segment covered is allocated again, unless it has been freed.
void Ledger::uncover(uint64_t segmentKey, Moment moment) {
  const auto [first, last] = covers_.equal_range(segmentKey);
  for (auto entry = first; entry != last; ++entry) {
    const auto& [part, blockKey, blockEventNumber] = entry->second;
    // The driver's pool has held it all along.
    if (part.kind == Kind::Pooled) reserve(part.space, static_cast<int64_t>(part.size));
    const BlockTable::Slot& slot = blocks_.find(blockKey);
    if (slot.key == 0 || slot.eventNumber != blockEventNumber) continue;
    pieces_[systemKey(part)] = {part, history_->count(), history_->count(), true};
    countAllocation(part, moment);
  }
  covers_.erase(first, last);
}

void Ledger::freePieces(const MemoryBlock& block, Moment moment) {
  const auto first = pieces_.lower_bound(systemKey(block));
  const auto last = pieces_.lower_bound(systemKey(block) + block.size);
  const auto releasing = releasing_.find(moment.threadId);
  // A pool removes a segment and then frees it. It was not in use between the two.
  const auto wasOnItsWayOut = [&](const Piece& piece) {
    return piece.wasSegment && releasing != releasing_.end() &&
           releasing->second <= piece.countedAt;
  };
  for (auto entry = first; entry != last; ++entry) {
    const Piece& piece = entry->second;
    if (!wasOnItsWayOut(piece)) continue;
    retract(piece, piece.block, partOf(piece.block, 0, 0), moment);
    if (block.kind == Kind::Whole) reserve(block.space, -static_cast<int64_t>(piece.block.size));
  }
  for (auto entry = first; entry != last; ++entry) {
    if (!wasOnItsWayOut(entry->second)) countFree(entry->second.block, moment);
  }
  pieces_.erase(first, last);
}

}  // namespace autoprof::memory
