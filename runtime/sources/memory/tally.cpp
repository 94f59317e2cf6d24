#include "sources/memory/tally.h"

namespace autoprof::memory {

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
