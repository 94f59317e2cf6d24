#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <map>
#include <vector>

#include "model/memory.h"

namespace autoprof::memory {

/// The totals of one stretch of time. Every allocation and free takes constant time, a new peak
/// too. An `event` is a number in the ledger's order of changes.
class MemoryStats {
 public:
  /// Statistics that start from what is live in this one.
  MemoryStats startingAt(uint64_t event) const;

  void allocate(const MemoryBlock& block);
  /// Only for a block that was counted here, or in the statistics that these started from.
  void free(const MemoryBlock& block, uint64_t event);
  /// Takes back a part of the allocation at `event`, or all of it, from the peaks since then too.
  void retract(const MemoryBlock& part, uint64_t event, bool isAll);
  /// Counts a block, once for each owner, as if it had been live from before the start.
  void inherit(const MemoryBlock& block);
  void reserve(Space space, int64_t change) { account(space).reserve(change); }
  /// Lists the space in the totals even if nothing was allocated there.
  void mention(Space space) { reserve(space, 0); }
  void endStep() { ++endedSteps_; }

  uint64_t firstEvent() const { return firstEvent_; }
  int64_t current(Space space) const { return accounts_[space].totals.current; }
  int64_t reserved(Space space) const { return accounts_[space].totals.reserved; }
  std::map<Space, SpaceState> totals(uint64_t event);

 private:
  /// What it held at a peak or at a step's end is noted only when it first changes afterwards, so
  /// for an older number that is still `current`.
  struct Owner {
    OwnerTotals totals;
    uint64_t peakNumber = 0;
    uint64_t endedSteps = 0;
    int64_t mostAfterAStep = 0;

    void noteSteps(uint64_t ended);
  };

  struct Peak {
    uint64_t number = 0;
    uint64_t event = 0;  ///< the first that it does not include
    int64_t bytes = 0;
    StepKey step = 0;
  };

  /// What an owner held at this peak, and at those since its last change.
  struct Share {
    uint64_t peakNumber;
    StackId ranges;
    int64_t bytes;
  };

  struct Account {
    bool isUsed = false;
    SpaceTotals totals;         ///< without its peak's step
    std::vector<Owner> owners;  ///< by stack
    uint64_t peakNumber = 1;
    StepKey stepOfLastAllocation = 0;
    /// The latest, so that one can be brought back if a later one turns out to be false.
    std::deque<Peak> peaks{Peak{1}};
    std::deque<Share> shares;

    void reserve(int64_t change);
    void notePeak(uint64_t event);
    void addOwnersUpTo(StackId ranges);
    void noteShare(StackId ranges);
    void lowerPeaksAfter(uint64_t event, StackId ranges, int64_t bytes);
  };

  Account& account(Space space);
  void openAccount(Space space);
  void change(Account& account, StackId ranges, int64_t bytes) const;

  std::vector<Account> accounts_;  ///< by space
  uint64_t firstEvent_ = 0;
  uint64_t endedSteps_ = 0;
};

inline void MemoryStats::change(Account& account, StackId ranges, int64_t bytes) const {
  Owner& owner = account.owners[ranges];
  if (owner.peakNumber != account.peakNumber) account.noteShare(ranges);
  if (owner.endedSteps != endedSteps_) owner.noteSteps(endedSteps_);
  owner.totals.current += bytes;
  account.totals.current += bytes;
}

inline MemoryStats::Account& MemoryStats::account(Space space) {
  if (space >= accounts_.size() || !accounts_[space].isUsed) openAccount(space);
  return accounts_[space];
}

inline void MemoryStats::Account::reserve(int64_t change) {
  totals.reserved += change;
  totals.peakReserved = std::max(totals.peakReserved, totals.reserved);
}

inline void MemoryStats::allocate(const MemoryBlock& block) {
  Account& where = account(block.space);
  const auto bytes = static_cast<int64_t>(block.size);
  if (block.kind != MemoryBlock::Kind::Pooled) where.reserve(bytes);
  if (block.kind == MemoryBlock::Kind::Segment) return;
  if (block.ranges >= where.owners.size()) where.addOwnersUpTo(block.ranges);
  change(where, block.ranges, bytes);
  where.totals.allocated += bytes;
  ++where.totals.allocations;
  where.stepOfLastAllocation = block.step;
}

// Peaks are taken just before a fall, as there are far fewer of those than new highs.
inline void MemoryStats::free(const MemoryBlock& block, uint64_t event) {
  Account& where = accounts_[block.space];
  const auto bytes = static_cast<int64_t>(block.size);
  if (block.kind != MemoryBlock::Kind::Pooled) where.totals.reserved -= bytes;
  if (block.kind == MemoryBlock::Kind::Segment) return;
  if (where.totals.current > where.totals.peak) where.notePeak(event);
  change(where, block.ranges, -bytes);
  where.totals.freed += bytes;
}

}  // namespace autoprof::memory
