#include "model/memory_leaks.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace autoprof {
namespace {

/// An owner's live blocks from the snapshot's steps.
struct Kept {
  int64_t bytes = 0;
  std::set<StepKey> steps;
};

/// Growth in one step may be a cache that has filled, and a bounded queue replaces its blocks in
/// every step. Neither is a leak.
Keeper judge(Space space, const OwnerTotals& owner, const Kept& kept, uint64_t allSteps) {
  const int64_t growth = owner.current - owner.atStart;
  const uint64_t rises = std::min(owner.rises, allSteps);
  const bool pilesUpBlocks = kept.steps.size() > 1 && growth > kept.bytes / 2;
  const bool risesSteadily = rises > 1 && rises > allSteps / 2;
  // As a vector does, ever more rarely.
  const bool risesInLeaps =
      rises > 0 && rises + owner.earlierRises > 2 && growth > owner.current / 20;

  Keeper keeper{space, owner.ranges, growth};
  keeper.looksLikeLeak = pilesUpBlocks || risesSteadily || risesInLeaps;
  keeper.steps = pilesUpBlocks ? std::max<uint64_t>(kept.steps.size(), rises) : rises;
  if (allSteps > 0) {
    keeper.perStep =
        (pilesUpBlocks ? std::min(growth, kept.bytes) : growth) / static_cast<int64_t>(allSteps);
  }
  return keeper;
}

}  // namespace

std::set<StepKey> stepsOf(const MemorySnapshot& snapshot) {
  std::set<StepKey> steps;
  for (const StepGrowth& step : snapshot.growth) steps.insert(step.step);
  return steps;
}

std::vector<Keeper> findKeepers(const MemorySnapshot& snapshot) {
  const std::set<StepKey> steps = stepsOf(snapshot);
  std::map<std::pair<Space, StackId>, Kept> keptBy;
  for (const MemoryBlock& block : snapshot.live) {
    if (block.kind == MemoryBlock::Kind::Segment || !steps.count(block.step)) continue;
    Kept& kept = keptBy[{block.space, block.ranges}];
    kept.bytes += static_cast<int64_t>(block.size);
    kept.steps.insert(block.step);
  }

  std::vector<Keeper> keepers;
  for (const auto& [space, totals] : snapshot.totals) {
    for (const OwnerTotals& owner : totals.owners) {
      if (owner.current <= owner.atStart) continue;
      keepers.push_back(judge(space, owner, keptBy[{space, owner.ranges}], snapshot.growth.size()));
    }
  }
  std::stable_sort(keepers.begin(), keepers.end(), [](const Keeper& a, const Keeper& b) {
    return std::tie(a.looksLikeLeak, a.growth) > std::tie(b.looksLikeLeak, b.growth);
  });
  return keepers;
}

}  // namespace autoprof
