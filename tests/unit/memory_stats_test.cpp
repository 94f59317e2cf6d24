#include "sources/memory/memory_stats.h"

#include <gtest/gtest.h>

#include <array>
#include <random>

namespace autoprof::memory {
namespace {

constexpr StackId kOwners = 4;

struct Change {
  MemoryBlock block;
  bool isFree;
};

/// The peak and its owners, had the retracted bytes never been allocated.
std::pair<int64_t, std::array<int64_t, kOwners>> replayPeak(const std::vector<Change>& changes,
                                                            size_t first) {
  std::array<int64_t, kOwners> held{};
  std::pair<int64_t, std::array<int64_t, kOwners>> peak{};
  int64_t sum = 0;
  for (size_t i = 0; i < changes.size(); ++i) {
    const auto& [block, isFree] = changes[i];
    const int64_t bytes = static_cast<int64_t>(block.size) * (isFree ? -1 : 1);
    held[block.ranges] += bytes;
    sum += bytes;
    if (i < first || sum > peak.first) peak = {sum, held};
  }
  return peak;
}

TEST(MemoryStats, RetractedBytesWereNeverInAPeak) {
  for (unsigned seed = 0; seed < 500; ++seed) {
    std::mt19937 random(seed);
    const size_t first = random() % 20;
    MemoryStats stats;
    std::vector<Change> changes;
    std::vector<size_t> live;
    while (changes.size() < 80) {
      if (changes.size() == first && stats.firstEvent() != first) stats = stats.startingAt(first);
      const unsigned choice = live.empty() ? 0 : random() % 5;
      if (choice < 2) {
        live.push_back(changes.size());
        changes.push_back(
            {{0, 1 + random() % 1'000'000, {static_cast<StackId>(random() % kOwners)}}, false});
        stats.allocate(changes.back().block);
        continue;
      }
      const size_t place = random() % live.size();
      const size_t event = live[place];
      MemoryBlock block = changes[event].block;
      if (choice == 2) {
        block.size = random() % (block.size + 1);
        changes[event].block.size -= block.size;
        stats.retract(block, event, false);
      } else {
        stats.free(block, changes.size());
        changes.push_back({block, true});
        live.erase(live.begin() + static_cast<ptrdiff_t>(place));
      }
    }

    const SpaceState totals = stats.totals(changes.size()).at(kHostSpace);
    std::array<int64_t, kOwners> atPeak{};
    for (const OwnerTotals& owner : totals.owners) atPeak[owner.ranges] = owner.atPeak;
    ASSERT_EQ(std::pair(totals.peak, atPeak), replayPeak(changes, first)) << "seed " << seed;
  }
}

}  // namespace
}  // namespace autoprof::memory
