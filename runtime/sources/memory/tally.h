#pragma once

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

}  // namespace autoprof::memory
