#include "sources/memory/tally.h"

#include <algorithm>

namespace autoprof::memory {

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

Tally Tally::startingNow() const {
  Tally fresh = *this;
  for (Account& account : fresh.accounts_) {
    SpaceTotals totals;
    totals.current = totals.peak = account.totals.current;
    totals.reserved = totals.peakReserved = account.totals.reserved;
    account.totals = totals;
    for (Owner& owner : account.owners) {
      owner.totals.atStart = owner.totals.atPeak = owner.totals.current;
    }
  }
  return fresh;
}

void Tally::allocate(const MemoryBlock& block) {
  Account& where = account(block.space);
  const auto bytes = static_cast<int64_t>(block.size);
  where.change(block, bytes);
  where.totals.allocated += bytes;
  ++where.totals.allocations;
  where.stepOfLastAllocation = block.origin.step;
}

void Tally::free(const MemoryBlock& block) {
  Account& where = account(block.space);
  const auto bytes = static_cast<int64_t>(block.size);
  where.notePeak();
  where.change(block, -bytes);
  where.totals.freed += bytes;
}

void Tally::retract(const MemoryBlock& block, bool wasCountedHere) {
  Account& where = account(block.space);
  const auto bytes = static_cast<int64_t>(block.size);
  where.change(block, -bytes);
  if (wasCountedHere) {
    where.totals.allocated -= bytes;
    --where.totals.allocations;
  } else {
    where.totals.freed += bytes;
  }
}

void Tally::reserve(Space space, int64_t change) {
  SpaceTotals& totals = account(space).totals;
  totals.reserved += change;
  totals.peakReserved = std::max(totals.peakReserved, totals.reserved);
}

std::map<Space, int64_t> Tally::currentBySpace() const {
  std::map<Space, int64_t> bytes;
  for (size_t space = 0; space < accounts_.size(); ++space) {
    if (accounts_[space].isUsed) bytes[static_cast<Space>(space)] = accounts_[space].totals.current;
  }
  return bytes;
}

std::map<Space, SpaceTotals> Tally::totals() {
  std::map<Space, SpaceTotals> all;
  for (size_t space = 0; space < accounts_.size(); ++space) {
    Account& account = accounts_[space];
    if (!account.isUsed) continue;
    account.notePeak();
    SpaceTotals& totals = all[static_cast<Space>(space)] = account.totals;
    for (StackId ranges = 0; ranges < account.owners.size(); ++ranges) {
      OwnerTotals owner = account.owners[ranges].totals;
      owner.ranges = ranges;
      if (account.owners[ranges].peakNumber != account.peakNumber) owner.atPeak = owner.current;
      if (owner.atStart != 0 || owner.atPeak != 0 || owner.current != 0)
        totals.owners.push_back(owner);
    }
  }
  return all;
}

}  // namespace autoprof::memory
