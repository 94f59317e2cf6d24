#include "sources/memory/ledger.h"

#include <algorithm>

namespace autoprof::memory {
namespace {

using Kind = MemoryBlock::Kind;

constexpr size_t kMostSteps = 100'000;
constexpr size_t kMostReservedEvents = 1'000'000;

// In place of the thread, marks the event of an allocation that became a segment.
constexpr uint32_t kRetracted = 0;

/// A pool's first block, its segment and the allocation under it all have one address.
enum class Layer : uint64_t { System, Pool, Segment };

constexpr uint64_t keyOf(Layer layer, Space space, uint64_t address) {
  constexpr uint64_t kAddressBits = (uint64_t{1} << 54U) - 1;
  constexpr uint64_t kNeverZero = uint64_t{1} << 63U;
  return kNeverZero | uint64_t{space} << 56U | static_cast<uint64_t>(layer) << 54U |
         (address & kAddressBits);
}

}  // namespace

template <class Change>
inline void Ledger::changeTallies(Change change) {
  change(lifetime_);
  for (Period& period : periods_) change(period);
}

void Ledger::setHistoryCapacity(size_t entries) {
  if (std::exchange(historyCapacity_, entries) == entries) return;
  history_.clear();
  // Now, rather than when the program may have used up the memory.
  history_.reserve(std::min(entries, kMostReservedEvents));
  nextInHistory_ = 0;
  firstInHistory_ = eventCount_;
}

void Ledger::expect(const MemoryEntry& entry) const {
  blocks_.prefetch(keyOf(Layer::System, entry.space, entry.address));
}

void Ledger::apply(const MemoryEntry& entry, uint32_t threadId, uint64_t stream) {
  const auto key = [&](Layer layer) { return keyOf(layer, entry.space, entry.address); };
  const auto block = [&](Kind kind) {
    const Origin origin{entry.ranges, entry.native, currentStep(), stream, threadId};
    return MemoryBlock{entry.address, entry.size, origin, entry.space, kind};
  };
  switch (entry.op) {
    case MemoryOp::Allocate:
      add(key(Layer::System), block(Kind::Whole), entry.time);
      break;
    case MemoryOp::AllocateAsync:
      add(key(Layer::System), block(Kind::Pooled), entry.time);
      break;
    case MemoryOp::AllocateInPool:
      add(key(Layer::Pool), block(Kind::Pooled), entry.time);
      break;
    case MemoryOp::AddSegment:
      adopt(block(Kind::Segment));
      add(key(Layer::Segment), block(Kind::Segment), entry.time);
      break;
    case MemoryOp::Free:
      remove(key(Layer::System), entry.time, threadId);
      break;
    case MemoryOp::FreeInPool:
      remove(key(Layer::Pool), entry.time, threadId);
      break;
    case MemoryOp::RemoveSegment:
      remove(key(Layer::Segment), entry.time, threadId);
      break;
    case MemoryOp::SetReserved:
      setReserved(entry.space, entry.address, static_cast<int64_t>(entry.size));
      break;
    case MemoryOp::Context:
      break;
  }
}

void Ledger::add(uint64_t key, const MemoryBlock& block, Ticks time) {
  // The free of the block that was here has not been seen, or not yet.
  if (BlockTable::Slot& stale = blocks_.find(key); stale.key != 0) {
    settle(stale, time, block.origin.threadId);
  }
  BlockTable::Slot* slot = blocks_.insert(key);
  if (!slot) {
    changeTallies([](Period& period) { ++period.blocksLeftOut; });
    return;
  }
  slot->time = time;
  slot->eventNumber = eventCount_;
  slot->block = block;
  changeTallies([&](Period& period) {
    if (block.kind != Kind::Segment) period.tally.allocate(block);
    if (block.kind != Kind::Pooled)
      period.tally.reserve(block.space, static_cast<int64_t>(block.size));
  });
  addEvent(block, time, block.origin.threadId, false);
}

void Ledger::remove(uint64_t key, Ticks time, uint32_t threadId) {
  BlockTable::Slot& slot = blocks_.find(key);
  if (slot.key == 0) {
    changeTallies([](Period& period) { ++period.olderFrees; });
  } else if (time >= slot.time) {
    // An earlier time is realloc's late word on the block that this one has replaced.
    settle(slot, time, threadId);
  }
}

void Ledger::settle(BlockTable::Slot& slot, Ticks time, uint32_t threadId) {
  if (const MemoryBlock& block = slot.block; !slot.isAdopted) {
    changeTallies([&](Period& period) {
      if (block.kind != Kind::Segment) period.tally.free(block);
      if (block.kind != Kind::Pooled)
        period.tally.reserve(block.space, -static_cast<int64_t>(block.size));
    });
    addEvent(block, time, threadId, true);
  }
  blocks_.erase(slot);
}

/// A pool's segment is often an allocation that is already counted.
void Ledger::adopt(const MemoryBlock& segment) {
  BlockTable::Slot& slot = blocks_.find(keyOf(Layer::System, segment.space, segment.address));
  if (slot.key == 0 || slot.isAdopted) return;
  slot.isAdopted = true;
  const MemoryBlock& block = slot.block;
  const auto bytes = static_cast<int64_t>(block.size);
  changeTallies([&](Period& period) {
    period.tally.retract(block, slot.eventNumber >= period.firstEvent);
    if (block.kind == Kind::Whole) period.tally.reserve(block.space, -bytes);
  });
  if (eventCount_ - slot.eventNumber <= history_.size()) {
    history_[placeInHistory(slot.eventNumber)].threadId = kRetracted;
  }
}

void Ledger::setReserved(Space space, uint64_t pool, int64_t bytes) {
  const int64_t change = bytes - std::exchange(driverPools_[{space, pool}], bytes);
  changeTallies([&](Period& period) { period.tally.reserve(space, change); });
}

inline void Ledger::addEvent(const MemoryBlock& block, Ticks time, uint32_t threadId, bool isFree) {
  if (nextInHistory_ == history_.size()) history_.emplace_back();
  MemoryEvent& event = history_[nextInHistory_];
  event.block = block;
  event.time = static_cast<Nanos>(time);
  event.allocatedAfter = lifetime_.tally.current(block.space);
  event.reservedAfter = lifetime_.tally.reserved(block.space);
  event.threadId = threadId;
  event.isFree = isFree;
  ++eventCount_;
  if (++nextInHistory_ == historyCapacity_) nextInHistory_ = 0;
}

void Ledger::beginStep(uint64_t id, StepKey step) {
  openSteps_.push_back({id, step, lifetime_.tally.currentBySpace(), lastPeriod_});
}

void Ledger::endStep(uint64_t id) {
  const auto open = std::find_if(openSteps_.begin(), openSteps_.end(),
                                 [&](const OpenStep& step) { return step.id == id; });
  if (open == openSteps_.end()) return;
  for (Period& period : periods_) {
    if (period.id > open->lastPeriodAtBegin) continue;
    if (period.growth.size() == kMostSteps) {
      ++period.stepsLeftOut;
      continue;
    }
    period.growth.push_back({open->step, lifetime_.tally.currentBySpace()});
    for (auto& [space, bytes] : period.growth.back().bytes) bytes -= open->bytesAtBegin[space];
  }
  openSteps_.erase(open);
}

void Ledger::openPeriod(PeriodId id) {
  lastPeriod_ = id;
  periods_.push_back({id, lifetime_.tally.startingNow(), eventCount_});
}

RawSnapshot Ledger::closePeriod(PeriodId id) {
  const auto period = std::find_if(periods_.begin(), periods_.end(),
                                   [&](const Period& open) { return open.id == id; });
  if (period == periods_.end()) return {};
  RawSnapshot raw = snapshotOf(*period);
  periods_.erase(period);
  return raw;
}

RawSnapshot Ledger::snapshotForFailure(FailedAllocation failure) {
  failure.request.origin.step = currentStep();
  lifetime_.tally.mention(failure.request.space);
  RawSnapshot raw = snapshotOf(lifetime_);
  raw.snapshot.failure = failure;
  return raw;
}

RawSnapshot Ledger::snapshotOf(Period& period) const {
  RawSnapshot raw;
  MemorySnapshot& snapshot = raw.snapshot;
  snapshot.totals = period.tally.totals();
  snapshot.growth = std::move(period.growth);
  snapshot.live.reserve(blocks_.size());
  for (const BlockTable::Slot& slot : blocks_.slots()) {
    if (slot.key != 0 && !slot.isAdopted) snapshot.live.push_back(slot.block);
  }
  const uint64_t firstKept = std::max(period.firstEvent, eventCount_ - history_.size());
  snapshot.history.reserve(eventCount_ - firstKept);
  for (uint64_t number = firstKept; number < eventCount_; ++number) {
    const MemoryEvent& event = history_[placeInHistory(number)];
    if (event.threadId != kRetracted) snapshot.history.push_back(event);
  }
  raw.losses.add("memory_entries_overwritten", firstKept - period.firstEvent);
  raw.losses.add("memory_frees_of_older_blocks", period.olderFrees);
  raw.losses.add("memory_blocks_left_out", period.blocksLeftOut);
  raw.losses.add("memory_steps_left_out", period.stepsLeftOut);
  return raw;
}

size_t Ledger::snapshotBytes() const {
  constexpr size_t kBytesPerBlock = 256;
  return blocks_.size() * kBytesPerBlock + history_.size() * sizeof(MemoryEvent);
}

}  // namespace autoprof::memory
