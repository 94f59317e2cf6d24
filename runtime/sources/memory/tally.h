#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <vector>

#include "trace/memory_records.h"

namespace autoprof::memory {

/// The totals of one stretch of time. Every change takes constant time, a new peak too.
class Tally {
 public:
  /// A tally that starts from what is live in this one.
  Tally startingNow() const;

  void allocate(const MemoryBlock& block);
  void free(const MemoryBlock& block);
  /// Takes back an allocation that turned out to be a pool's segment.
  void retract(const MemoryBlock& block, bool wasCountedHere);
  void reserve(Space space, int64_t change);
  /// Lists the space in the totals even if nothing was allocated there.
  void mention(Space space) { reserve(space, 0); }

  int64_t current(Space space) const { return accounts_[space].totals.current; }
  int64_t reserved(Space space) const { return accounts_[space].totals.reserved; }
  std::map<Space, int64_t> currentBySpace() const;
  std::map<Space, SpaceTotals> totals();

 private:
  struct Owner {
    OwnerTotals totals;
    /// `atPeak` is copied only when the owner first changes after a peak, so for an older number
    /// it is still `current`.
    uint64_t peakNumber = 0;
  };

  struct Account {
    bool isUsed = false;
    SpaceTotals totals;         ///< without its owners
    std::vector<Owner> owners;  ///< by stack
    uint64_t peakNumber = 0;
    StepKey stepOfLastAllocation = 0;

    void notePeak();
    void change(const MemoryBlock& block, int64_t bytes);
  };

  Account& account(Space space);

  std::vector<Account> accounts_;  ///< by space
};

// Peaks are taken just before a fall, so that an allocation can still be retracted.
inline void Tally::Account::notePeak() {
  if (totals.current <= totals.peak) return;
  totals.peak = totals.current;
  totals.peakStep = stepOfLastAllocation;
  ++peakNumber;
}

inline void Tally::Account::change(const MemoryBlock& block, int64_t bytes) {
  const StackId ranges = block.origin.ranges;
  if (ranges >= owners.size()) owners.resize(ranges + 1);
  Owner& owner = owners[ranges];
  if (owner.peakNumber != peakNumber) {
    owner.peakNumber = peakNumber;
    owner.totals.atPeak = owner.totals.current;
  }
  owner.totals.current += bytes;
  totals.current += bytes;
}

inline Tally::Account& Tally::account(Space space) {
  if (space >= accounts_.size()) accounts_.resize(space + 1);
  accounts_[space].isUsed = true;
  return accounts_[space];
}

inline void Tally::allocate(const MemoryBlock& block) {
  Account& where = account(block.space);
  const auto bytes = static_cast<int64_t>(block.size);
  where.change(block, bytes);
  where.totals.allocated += bytes;
  ++where.totals.allocations;
  where.stepOfLastAllocation = block.origin.step;
}

inline void Tally::free(const MemoryBlock& block) {
  Account& where = account(block.space);
  const auto bytes = static_cast<int64_t>(block.size);
  where.notePeak();
  where.change(block, -bytes);
  where.totals.freed += bytes;
}

inline void Tally::reserve(Space space, int64_t change) {
  SpaceTotals& totals = account(space).totals;
  totals.reserved += change;
  totals.peakReserved = std::max(totals.peakReserved, totals.reserved);
}

}  // namespace autoprof::memory
