#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "record/memory_queue.h"
#include "sources/memory/block_table.h"
#include "sources/memory/tally.h"
#include "trace/basics.h"

namespace autoprof::memory {

/// A snapshot whose times are still ticks, and whose stacks and steps have no names yet.
struct RawSnapshot {
  MemorySnapshot snapshot;
  Losses losses;
};

/// All that is known of the program's memory. It takes changes in time order, from one thread at a
/// time. Only the history is capped, so totals and live blocks are always exact.
class Ledger {
 public:
  using PeriodId = uint64_t;

  /// A change overwrites the history so far.
  void setHistoryCapacity(size_t entries);

  void apply(const MemoryEntry& entry, uint32_t threadId, uint64_t stream);

  /// For an entry that will be applied soon. With many live blocks, most of its cost is a cache
  /// miss.
  void expect(const MemoryEntry& entry) const;
  bool hasManyBlocks() const { return blocks_.size() > 1024; }

  void beginStep(uint64_t id, StepKey step);
  void endStep(uint64_t id);
  StepKey currentStep() const { return openSteps_.empty() ? 0 : openSteps_.back().step; }

  void openPeriod(PeriodId id);
  RawSnapshot closePeriod(PeriodId id);
  void dropPeriods() { periods_.clear(); }
  /// Over all of the ledger's life.
  RawSnapshot snapshotForFailure(FailedAllocation failure);

  /// About what a snapshot takes to make and to write.
  size_t snapshotBytes() const;

 private:
  struct Period {
    PeriodId id = 0;
    Tally tally;
    uint64_t firstEvent = 0;
    std::vector<StepGrowth> growth{};
    uint64_t olderFrees = 0;
    uint64_t blocksLeftOut = 0;
    uint64_t stepsLeftOut = 0;
  };

  struct OpenStep {
    uint64_t id;
    StepKey step;
    std::map<Space, int64_t> bytesAtBegin;
    PeriodId lastPeriodAtBegin;
  };

  template <class Change>
  void changeTallies(Change change);
  void add(uint64_t key, const MemoryBlock& block, Ticks time);
  void remove(uint64_t key, Ticks time, uint32_t threadId);
  void settle(BlockTable::Slot& slot, Ticks time, uint32_t threadId);
  void adopt(const MemoryBlock& segment);
  void setReserved(Space space, uint64_t pool, int64_t bytes);
  void addEvent(const MemoryBlock& block, Ticks time, uint32_t threadId, bool isFree);
  size_t placeInHistory(uint64_t number) const {
    return (number - firstInHistory_) % historyCapacity_;
  }
  RawSnapshot snapshotOf(Period& period) const;

  BlockTable blocks_;
  std::map<std::pair<Space, uint64_t>, int64_t> driverPools_;
  Period lifetime_;
  std::vector<Period> periods_;
  PeriodId lastPeriod_ = 0;
  std::vector<OpenStep> openSteps_;

  size_t historyCapacity_ = 1;
  std::vector<MemoryEvent> history_;  ///< a ring once it is full
  size_t nextInHistory_ = 0;
  uint64_t firstInHistory_ = 0;  ///< the number of the event that took the ring's first place
  uint64_t eventCount_ = 0;
};

}  // namespace autoprof::memory
