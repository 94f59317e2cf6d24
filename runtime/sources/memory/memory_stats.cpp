#include "sources/memory/memory_stats.h"

#include <utility>

namespace autoprof::memory {

void MemoryStats::Owner::noteSteps(uint64_t ended) {
  if (std::exchange(endedSteps, ended) == ended || totals.current <= mostAfterAStep) return;
  mostAfterAStep = totals.current;
  ++totals.rises;
}

void MemoryStats::openAccount(Space space) {
  if (space >= accounts_.size()) accounts_.resize(space + 1);
  accounts_[space].isUsed = true;
}

void MemoryStats::Account::addOwnersUpTo(StackId ranges) {
  owners.resize(ranges + 1);
}

void MemoryStats::Account::notePeak(uint64_t event) {
  constexpr size_t kMostKept = 16384;
  totals.peak = totals.current;
  peaks.push_back({++peakNumber, event, totals.peak, stepOfLastAllocation});
  while (peaks.size() > 2 && peaks.size() + shares.size() > kMostKept) {
    peaks.pop_front();
    while (!shares.empty() && shares.front().peakNumber < peaks.front().number) shares.pop_front();
  }
}

void MemoryStats::Account::noteShare(StackId ranges) {
  Owner& owner = owners[ranges];
  owner.peakNumber = peakNumber;
  owner.totals.atPeak = owner.totals.current;
  shares.push_back({peakNumber, ranges, owner.totals.current});
}

/// The owner's share of the last peak must have been noted.
void MemoryStats::Account::lowerPeaksAfter(uint64_t event, StackId ranges, int64_t bytes) {
  const auto first = std::partition_point(peaks.begin(), peaks.end(),
                                          [&](const Peak& peak) { return peak.event <= event; });
  if (first == peaks.end()) return;
  const auto sharesFrom = [&](const Peak& peak) {
    return std::partition_point(shares.begin(), shares.end(),
                                [&](const Share& share) { return share.peakNumber < peak.number; });
  };
  for (auto peak = first; peak != peaks.end(); ++peak) peak->bytes -= bytes;
  for (auto share = sharesFrom(*first); share != shares.end(); ++share) {
    if (share->ranges == ranges) share->bytes -= bytes;
  }

  const auto best = std::max_element(
      peaks.begin(), peaks.end(), [](const Peak& a, const Peak& b) { return a.bytes < b.bytes; });
  // Backwards, as an owner's first share after a peak is the one that tells of it.
  for (auto share = shares.end(), oldest = sharesFrom(*best); share != oldest;) {
    --share;
    owners[share->ranges].peakNumber = share->peakNumber = best->number;
    owners[share->ranges].totals.atPeak = share->bytes;
  }
  peakNumber = best->number;
  totals.peak = best->bytes;
  peaks.erase(best + 1, peaks.end());
}

MemoryStats MemoryStats::startingAt(uint64_t event) const {
  MemoryStats fresh;
  fresh.firstEvent_ = event;
  fresh.endedSteps_ = endedSteps_;
  for (const Account& old : accounts_) {
    Account& account = fresh.accounts_.emplace_back();
    account.isUsed = old.isUsed;
    account.totals.current = account.totals.peak = old.totals.current;
    account.totals.reserved = account.totals.peakReserved = old.totals.reserved;
    account.peaks = {{account.peakNumber, event, old.totals.current}};
    account.owners = old.owners;
    for (Owner& owner : account.owners) {
      owner.noteSteps(endedSteps_);
      owner.peakNumber = 0;
      owner.totals.atStart = owner.totals.current;
      owner.totals.earlierRises = std::exchange(owner.totals.rises, 0);
    }
  }
  return fresh;
}

void MemoryStats::retract(const MemoryBlock& part, uint64_t event, bool isAll) {
  Account& where = account(part.space);
  const StackId ranges = part.ranges;
  const auto bytes = static_cast<int64_t>(part.size);
  change(where, ranges, -bytes);
  where.lowerPeaksAfter(event, ranges, bytes);
  if (event < firstEvent_) {
    where.owners[ranges].totals.atStart -= bytes;
  } else {
    where.totals.allocated -= bytes;
    if (isAll) --where.totals.allocations;
  }
}

void MemoryStats::inherit(const MemoryBlock& block) {
  Account& where = account(block.space);
  const auto bytes = static_cast<int64_t>(block.size);
  if (block.ranges >= where.owners.size()) where.addOwnersUpTo(block.ranges);
  Owner& owner = where.owners[block.ranges];
  owner.totals.atStart = owner.totals.current = owner.mostAfterAStep = bytes;
  where.totals.current += bytes;
  where.totals.peak += bytes;
  for (Peak& peak : where.peaks) peak.bytes += bytes;
}

std::map<Space, SpaceState> MemoryStats::totals(uint64_t event) {
  std::map<Space, SpaceState> all;
  for (size_t space = 0; space < accounts_.size(); ++space) {
    Account& account = accounts_[space];
    if (!account.isUsed) continue;
    if (account.totals.current > account.totals.peak) account.notePeak(event);
    SpaceState& totals = all[static_cast<Space>(space)] = {account.totals, {}};
    totals.space = space;
    totals.peakStep = account.peaks.back().step;
    for (StackId ranges = 0; ranges < account.owners.size(); ++ranges) {
      account.owners[ranges].noteSteps(endedSteps_);
      OwnerTotals owner = account.owners[ranges].totals;
      owner.ranges = ranges;
      owner.space = static_cast<uint32_t>(space);
      if (account.owners[ranges].peakNumber != account.peakNumber) owner.atPeak = owner.current;
      if (owner.atStart != 0 || owner.atPeak != 0 || owner.current != 0) {
        totals.owners.push_back(owner);
      }
    }
  }
  return all;
}

}  // namespace autoprof::memory
