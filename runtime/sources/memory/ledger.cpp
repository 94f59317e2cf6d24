#include "sources/memory/ledger.h"

#include <algorithm>

#include "log/reserve.h"

namespace autoprof::memory {
namespace {

using Kind = MemoryBlock::Kind;

constexpr size_t kMostSteps = 100'000;

}  // namespace

// Every malloc and free of the program comes through here.
[[gnu::flatten]] void Ledger::apply(const MemoryEntry& entry, uint32_t threadId, uint64_t stream) {
  steps_.actAs(threadId);
  const Moment moment{entry.time, threadId};
  const auto key = [&](Layer layer) { return keyOf(layer, entry.space, entry.address); };
  const auto block = [&](Kind kind) {
    const Origin origin{entry.ranges, entry.native, steps_.current(), stream, threadId};
    return MemoryBlock{entry.address, entry.size, origin, entry.space, kind};
  };
  switch (entry.op) {
    case MemoryOp::Allocate:
      add(key(Layer::System), block(Kind::Whole), moment);
      break;
    case MemoryOp::AllocateAsync:
      add(key(Layer::System), block(Kind::Pooled), moment);
      break;
    case MemoryOp::AllocateInPool:
      add(key(Layer::Pool), block(Kind::Pooled), moment);
      break;
    case MemoryOp::AddSegment:
      addSegment(block(Kind::Segment), moment);
      break;
    case MemoryOp::Free:
      remove(key(Layer::System), entry.space, entry.address, moment);
      break;
    case MemoryOp::FreeInPool:
      remove(key(Layer::Pool), entry.space, entry.address, moment);
      break;
    case MemoryOp::RemoveSegment:
      removeSegment(key(Layer::Segment), moment);
      break;
    case MemoryOp::SetReserved: {
      const auto bytes = static_cast<int64_t>(entry.size);
      const Space space = entry.space;
      reserve(space, bytes - std::exchange(driverPools_[{space, entry.address}], bytes));
      break;
    }
    case MemoryOp::BeginStep:
      beginStep(entry.size, entry.address, threadId);
      break;
    case MemoryOp::EndStep:
      endStep(entry.size);
      break;
    case MemoryOp::Context:
      break;
  }
}

void Ledger::add(uint64_t key, const MemoryBlock& block, Moment moment) {
  // The free of the block that was here has not been seen, or not yet.
  if (BlockTable::Slot& stale = blocks_.find(key); stale.key != 0) settle(stale, moment);
  if (blocks_.size() >= makeRoomAt_ && !makeRoom()) {
    changeTallies([](Period& period) { ++period.blocksLeftOut; });
    return;
  }
  BlockTable::Slot& slot = blocks_.insert(key);
  slot.time = moment.time;
  slot.eventNumber = history_.count();
  slot.block = block;
  if (hasPools_) {
    order(slot);
    releasing_.erase(moment.threadId);
  }
  countAllocation(block, moment);
}

void Ledger::remove(uint64_t key, Space space, uint64_t address, Moment moment) {
  if (BlockTable::Slot& slot = blocks_.find(key); slot.key != 0) {
    // An earlier time is realloc's late word on the block that this one has replaced.
    if (moment.time >= slot.time) settle(slot, moment);
  } else if (const auto block =
                 layerOf(key) == Layer::System ? merged_.free(space, address) : std::nullopt) {
    countFree(*block, moment);
  } else {
    changeTallies([](Period& period) { ++period.olderFrees; });
  }
}

void Ledger::settle(BlockTable::Slot& slot, Moment moment) {
  slot.isSplit ? freePieces(slot.block, moment) : countFree(slot.block, moment);
  if (slot.isOrdered) orderedKeys_.erase(slot.key);
  blocks_.erase(slot);
}

void Ledger::countAllocation(const MemoryBlock& block, Moment moment) {
  changeTallies([&](Period& period) { period.tally.allocate(block); });
  if (block.kind != Kind::Segment) steps_.grow(block.space, static_cast<int64_t>(block.size));
  addEvent(block, moment, false);
}

void Ledger::countFree(const MemoryBlock& block, Moment moment) {
  changeTallies([&](Period& period) { period.tally.free(block, history_.count()); });
  if (block.kind != Kind::Segment) steps_.grow(block.space, -static_cast<int64_t>(block.size));
  addEvent(block, moment, true);
}

void Ledger::addEvent(const MemoryBlock& block, Moment moment, bool isFree) {
  MemoryEvent& event = history_.append();
  event.block = block;
  event.time = static_cast<Nanos>(moment.time);
  event.allocatedAfter = lifetime_.tally.current(block.space);
  event.reservedAfter = lifetime_.tally.reserved(block.space);
  event.threadId = moment.threadId;
  event.isFree = isFree;
}

void Ledger::reserve(Space space, int64_t change) {
  changeTallies([&](Period& period) { period.tally.reserve(space, change); });
}

/// If the table cannot grow, the program is about to run out too, and then totals are needed most.
[[gnu::noinline]] bool Ledger::makeRoom() {
  const size_t fullest = blocks_.capacity() / 4 * 3;
  if (setAsideFor(2 * blocks_.capacity()) && blocks_.grow()) {
    makeRoomAt_ = blocks_.capacity() / 2;
  } else if (blocks_.size() < fullest) {
    makeRoomAt_ = fullest;
  } else if (lifetime_.blocksLeftOut % (blocks_.capacity() / 4) == 0) {
    // Not for each block, once a search for some to merge has been in vain.
    const uint64_t merged = merged_.takeSmallest(blocks_);
    changeTallies([&](Period& period) { period.blocksMerged += merged; });
  }
  return blocks_.size() < makeRoomAt_;
}

bool Ledger::setAsideFor(size_t slots) const {
  // For the names of stacks, the files' buffers, and the runtime's other needs until then.
  constexpr size_t kFixedBytes = size_t{24} << 20U;
  // A copy of each block and a pointer to sort it by, for a table that is never quite full.
  return setAside(kFixedBytes + slots * sizeof(MemoryBlock) + history_.bytes());
}

[[gnu::noinline]] void Ledger::beginStep(uint64_t id, StepKey step, uint32_t threadId) {
  endStep(id);
  if (!steps_.begin({id, step, threadId, history_.count(), lastPeriod_})) {
    changeTallies([](Period& period) { ++period.stepsLeftOut; });
  }
}

[[gnu::noinline]] void Ledger::endStep(uint64_t id) {
  const std::optional<OpenSteps::Step> step = steps_.end(id);
  if (!step) return;
  releasing_.erase(step->threadId);
  changeTallies([](Period& period) { period.tally.endStep(); });
  for (Period& period : periods_) {
    if (period.id > step->lastPeriodAtBegin) continue;
    if (period.growth.size() == kMostSteps) {
      ++period.stepsLeftOut;
    } else {
      period.growth.push_back({step->key, step->growthOfUsedSpaces()});
    }
  }
}

StepKey Ledger::stepOf(uint32_t threadId) {
  steps_.actAs(threadId);
  return steps_.current();
}

void Ledger::openPeriod(PeriodId id) {
  lastPeriod_ = id;
  periods_.push_back({id, lifetime_.tally.startingAt(history_.count())});
}

RawSnapshot Ledger::closePeriod(PeriodId id) {
  const auto period = std::find_if(periods_.begin(), periods_.end(),
                                   [&](const Period& open) { return open.id == id; });
  if (period == periods_.end()) return {};
  RawSnapshot raw = snapshotOf(*period);
  periods_.erase(period);
  return raw;
}

void Ledger::goOnInChild(uint32_t oldThreadId, uint32_t newThreadId) {
  periods_.clear();
  steps_.keepOnly(oldThreadId, newThreadId);
}

RawSnapshot Ledger::snapshotOfLifetime(Space mentioned) {
  lifetime_.tally.mention(mentioned);
  return snapshotOf(lifetime_);
}

RawSnapshot Ledger::snapshotOf(Period& period) const {
  RawSnapshot raw;
  MemorySnapshot& snapshot = raw.snapshot;
  snapshot.totals = period.tally.totals(history_.count());
  snapshot.growth = std::move(period.growth);
  snapshot.live.reserve(blocks_.size() + pieces_.size() + merged_.size());
  for (const BlockTable::Slot& slot : blocks_) {
    if (slot.key != 0 && !slot.isSplit) snapshot.live.push_back(slot.block);
  }
  for (const auto& [key, piece] : pieces_) snapshot.live.push_back(piece.block);
  merged_.appendTo(snapshot.live);
  const uint64_t firstKept = std::max(period.tally.firstEvent(), history_.firstKept());
  snapshot.history = history_.from(firstKept);
  raw.losses.add("memory_entries_overwritten", firstKept - period.tally.firstEvent());
  raw.losses.add("memory_frees_of_older_blocks", period.olderFrees);
  raw.losses.add("memory_blocks_merged", period.blocksMerged);
  raw.losses.add("memory_blocks_left_out", period.blocksLeftOut);
  raw.losses.add("memory_steps_left_out", period.stepsLeftOut);
  return raw;
}

}  // namespace autoprof::memory
