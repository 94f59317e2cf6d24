#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <vector>

#include "format/basics.h"
#include "sources/memory/block_table.h"
#include "sources/memory/history.h"
#include "sources/memory/memory_stats.h"
#include "sources/memory/merged_blocks.h"
#include "sources/memory/open_steps.h"
#include "sources/memory/queue.h"

namespace autoprof::memory {

/// The end of a period, as the records of format/memory_records.h.
struct State {
  RecordBuffer records;
  Losses losses;
};

/// All that is known of the program's memory. It takes changes in time order, from one thread at a
/// time. Only the history is capped, so totals and live blocks are exact while memory lasts.
class Ledger {
 public:
  using PeriodId = uint64_t;

  explicit Ledger(History& history) : history_(&history) {
    lifetime_.stats = MemoryStats().startingAt(history.count());
  }

  History& history() { return *history_; }

  void apply(const MemoryEntry& entry, uint32_t threadId, uint64_t stream);

  /// For an entry that will be applied soon. With many live blocks, most of its cost is a cache
  /// miss.
  [[gnu::always_inline]] void expect(const MemoryEntry& entry) const {
    blocks_.prefetch(keyOf(Layer::System, entry.space, entry.address));
  }
  bool hasManyBlocks() const { return blocks_.size() > 1024; }

  StepKey stepOf(uint32_t threadId);

  void openPeriod(PeriodId id);
  State closePeriod(PeriodId id);
  void goOnInChild(uint32_t oldThreadId, uint32_t newThreadId);
  /// Over all of the ledger's life, and with a copy of the history.
  State stateOfLifetime(Space mentioned);
  /// For a failure, whose totals no block follows. Returns whether a cache has ever given any.
  bool takeFirstTotals(Space space);

  /// Sets aside what a snapshot takes to make and to write.
  void keepReserve() const { setAsideFor(blocks_.capacity()); }

 private:
  struct Period {
    PeriodId id = 0;
    MemoryStats stats;
    std::vector<StepGrowth> growth{};
    uint64_t olderFrees = 0;
    uint64_t blocksMerged = 0;
    uint64_t blocksLeftOut = 0;
    uint64_t stepsLeftOut = 0;
  };

  /// When and on which thread a change happens.
  struct Moment {
    Ticks time;
    uint32_t threadId;
  };

  /// A part of an allocation that no segment covers.
  struct Piece {
    MemoryBlock block;
    uint64_t countedAt;  ///< the number of an event
    uint64_t listedAt;   ///< later, for the second of two pieces that were one
    bool wasSegment;
  };

  /// A part of an allocation that a segment covers.
  struct Cover {
    MemoryBlock part;
    uint64_t blockKey;
    uint64_t blockEventNumber;
  };

  struct Cache {
    // What it last said of itself.
    int64_t allocated = 0;
    int64_t reserved = 0;

    std::map<uint64_t, int64_t> segments;  ///< their sizes, by address
    int64_t inSegments = 0;
    int64_t unseen = 0;  ///< reserved outside those
    MemoryBlock older;   ///< all that is left of its blocks from before tracking began
    bool isReconciled = false;
  };

  template <class Change>
  void changePeriods(Change change) {
    change(lifetime_);
    for (Period& period : periods_) change(period);
  }
  void beginStep(uint64_t id, StepKey step, uint32_t threadId);
  void endStep(uint64_t id);
  void add(uint64_t key, const MemoryBlock& block, Moment moment);
  void remove(uint64_t key, Space space, uint64_t address, Moment moment);
  void settle(BlockTable::Slot& slot, Moment moment);
  void countAllocation(const MemoryBlock& block, Moment moment);
  void countFree(const MemoryBlock& block, Moment moment);
  void addEvent(const MemoryBlock& block, Moment moment, bool isFree);
  void reserve(Space space, int64_t change);
  bool makeRoom();
  bool setAsideFor(size_t slots) const;
  State stateOf(Period& period) const;

  // Pools, in segments.cpp.
  void addSegment(const MemoryBlock& segment, Moment moment);
  void removeSegment(uint64_t key, Moment moment);
  void orderBlocks();
  void order(BlockTable::Slot& slot);
  std::vector<uint64_t> allocationsUnder(const MemoryBlock& segment);
  void cover(const BlockTable::Slot& slot, const MemoryBlock& segment, Moment moment);
  void uncover(uint64_t segmentKey, Moment moment);
  void retract(const Piece& piece, const MemoryBlock& part, const MemoryBlock& rest, Moment moment);
  void freePieces(const MemoryBlock& block, Moment moment);

  // Caches, in caches.cpp.
  void allocateInCache(const MemoryBlock& block, Moment moment);
  void freeInCache(const MemoryBlock& block, Moment moment);
  void adoptSegmentsUnder(const MemoryBlock& block, Moment moment);
  void releaseFromCache(Space space, uint64_t address, Moment moment);
  void reconcile(Space space, int64_t change);

  BlockTable blocks_;
  size_t makeRoomAt_ = blocks_.capacity() / 2;
  MergedBlocks merged_;
  History* history_;
  OpenSteps steps_;
  std::map<std::pair<Space, uint64_t>, int64_t> driverPools_;
  Period lifetime_;
  std::vector<Period> periods_;
  PeriodId lastPeriod_ = 0;

  bool hasPools_ = false;
  std::set<uint64_t> orderedKeys_;         ///< of pools' blocks and of large allocations
  std::map<uint64_t, Piece> pieces_;       ///< by key
  std::multimap<uint64_t, Cover> covers_;  ///< by the segment's key
  /// The threads that have removed a segment and not allocated since, and that removal's event.
  std::map<uint32_t, uint64_t> releasing_;
  std::map<Space, Cache> caches_;
};

}  // namespace autoprof::memory
