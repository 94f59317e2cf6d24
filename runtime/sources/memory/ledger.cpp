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
    return MemoryBlock{entry.address, entry.size, steps_.current(), stream, entry.ranges,
                       entry.native,  threadId,   entry.space,      kind};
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
      if (isDevice(entry.space)) releaseFromCache(entry.space, entry.address, moment);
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
    case MemoryOp::CacheTotals: {
      Cache& cache = caches_[entry.space];
      cache.allocated = static_cast<int64_t>(entry.address);
      cache.reserved = static_cast<int64_t>(entry.size);
      break;
    }
    case MemoryOp::AllocateInCache:
      allocateInCache(block(Kind::Pooled), moment);
      break;
    case MemoryOp::FreeInCache:
      freeInCache(block(Kind::Pooled), moment);
      break;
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
    changePeriods([](Period& period) { ++period.blocksLeftOut; });
    return;
  }
  BlockTable::Slot& slot = blocks_.insert(key);
  slot.time = moment.time;
  slot.eventNumber = history_->count();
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
    changePeriods([](Period& period) { ++period.olderFrees; });
  }
}

void Ledger::settle(BlockTable::Slot& slot, Moment moment) {
  slot.isSplit ? freePieces(slot.block, moment) : countFree(slot.block, moment);
  if (slot.isOrdered) orderedKeys_.erase(slot.key);
  blocks_.erase(slot);
}

void Ledger::countAllocation(const MemoryBlock& block, Moment moment) {
  changePeriods([&](Period& period) { period.stats.allocate(block); });
  if (block.kind != Kind::Segment) steps_.grow(block.space, static_cast<int64_t>(block.size));
  addEvent(block, moment, false);
}

void Ledger::countFree(const MemoryBlock& block, Moment moment) {
  changePeriods([&](Period& period) { period.stats.free(block, history_->count()); });
  if (block.kind != Kind::Segment) steps_.grow(block.space, -static_cast<int64_t>(block.size));
  addEvent(block, moment, true);
}

void Ledger::addEvent(const MemoryBlock& block, Moment moment, bool isFree) {
  const MemoryStats& stats = lifetime_.stats;
  history_->add(block, moment.time, stats.current(block.space), stats.reserved(block.space),
                moment.threadId, isFree);
}

void Ledger::reserve(Space space, int64_t change) {
  changePeriods([&](Period& period) { period.stats.reserve(space, change); });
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
    changePeriods([&](Period& period) { period.blocksMerged += merged; });
  }
  return blocks_.size() < makeRoomAt_;
}

bool Ledger::setAsideFor(size_t slots) const {
  // For the names of stacks, the files' buffers, and the runtime's other needs until then.
  constexpr size_t kFixedBytes = size_t{24} << 20U;
  // Each block and event is copied into a record and then decoded, and a block is sorted by a
  // pointer. The table is at most three quarters full.
  constexpr size_t kBytesPerSlot =
      (kRecordWords<LiveBlockRecord> * sizeof(Word) + sizeof(MemoryBlock) + sizeof(void*)) * 3 / 4;
  return setAside(kFixedBytes + slots * kBytesPerSlot + 2 * history_->ring().bytes());
}

[[gnu::noinline]] void Ledger::beginStep(uint64_t id, StepKey step, uint32_t threadId) {
  endStep(id);
  if (!steps_.begin({id, step, threadId, history_->count(), lastPeriod_})) {
    changePeriods([](Period& period) { ++period.stepsLeftOut; });
  }
}

[[gnu::noinline]] void Ledger::endStep(uint64_t id) {
  const std::optional<OpenSteps::Step> step = steps_.end(id);
  if (!step) return;
  releasing_.erase(step->threadId);
  changePeriods([](Period& period) { period.stats.endStep(); });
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
  periods_.push_back({id, lifetime_.stats.startingAt(history_->count())});
}

State Ledger::closePeriod(PeriodId id) {
  const auto period = std::find_if(periods_.begin(), periods_.end(),
                                   [&](const Period& open) { return open.id == id; });
  if (period == periods_.end()) return {};
  State state = stateOf(*period);
  periods_.erase(period);
  return state;
}

void Ledger::goOnInChild(uint32_t oldThreadId, uint32_t newThreadId) {
  periods_.clear();
  steps_.keepOnly(oldThreadId, newThreadId);
}

State Ledger::stateOfLifetime(Space mentioned) {
  lifetime_.stats.mention(mentioned);
  State state = stateOf(lifetime_);
  history_->ring().copyTo(state.records);
  return state;
}

State Ledger::stateOf(Period& period) const {
  State state;
  RecordBuffer& records = state.records;
  records.add(
      MemoryPeriodRecord{period.stats.firstEvent(), history_->count(), history_->capacity()});
  for (const auto& [space, use] : period.stats.totals(history_->count())) {
    records.add<SpaceTotals>(use);
    for (const OwnerTotals& owner : use.owners) records.add(owner);
  }
  for (const auto& [step, bytes] : period.growth) {
    records.add(StepGrowthRecord{step, bytes.empty() ? 0 : bytes[kHostSpace], kHostSpace});
    for (size_t space = kHostSpace + 1; space < bytes.size(); ++space) {
      if (bytes[space] != 0) records.add(StepGrowthRecord{step, bytes[space], space});
    }
  }
  for (const BlockTable::Slot& slot : blocks_) {
    if (slot.key != 0 && !slot.isSplit) records.add(LiveBlockRecord{slot.block});
  }
  for (const auto& [key, piece] : pieces_) records.add(LiveBlockRecord{piece.block});
  for (const auto& [space, cache] : caches_) {
    if (cache.older.size > 0) records.add(LiveBlockRecord{cache.older});
  }
  merged_.addTo(records);
  state.losses.add("memory_frees_of_older_blocks", period.olderFrees);
  state.losses.add("memory_blocks_merged", period.blocksMerged);
  state.losses.add("memory_blocks_left_out", period.blocksLeftOut);
  state.losses.add("memory_steps_left_out", period.stepsLeftOut);
  return state;
}

}  // namespace autoprof::memory
