#include "log/loss_counts.h"

#include <atomic>

#include "log/lane.h"

namespace autoprof {
namespace {

constexpr std::array<const char*, LossCounts::kCauses> kKeys{
    "buffer_full",    "reentrant",       "unmatched_ends", "too_deep",
    "texts_cut",      "windows_skipped", "interrupted",    "too_many_kinds",
    "too_many_names", "native_stacks",   "gpu_launches"};

// At the cap every range of every thread is counted, so threads count apart.
struct alignas(64) Shard {
  std::array<std::atomic<uint64_t>, LossCounts::kCauses> counts;
};
std::array<Shard, 64> shards;
// The flight recorder takes the counts at every step, and mostly there are none.
std::atomic<bool> anyLoss{false};

}  // namespace

void countLoss(Loss cause, uint64_t count) noexcept {
  if (!anyLoss.load(std::memory_order_relaxed)) anyLoss = true;
  const Lane* lane = threadState.lane;
  Shard& shard = shards[lane ? lane->index % shards.size() : 0];
  shard.counts[static_cast<size_t>(cause)].fetch_add(count, std::memory_order_relaxed);
}

LossCounts LossCounts::take() {
  LossCounts total;
  if (!anyLoss) return total;
  for (const Shard& shard : shards) {
    for (size_t cause = 0; cause < kCauses; ++cause) {
      total.counts_[cause] += shard.counts[cause].load(std::memory_order_relaxed);
    }
  }
  return total;
}

std::array<LossCounts::Count, LossCounts::kCauses> LossCounts::since(
    const LossCounts& earlier) const {
  std::array<Count, kCauses> counts;
  for (size_t cause = 0; cause < kCauses; ++cause) {
    counts[cause] = {kKeys[cause], counts_[cause] - earlier.counts_[cause]};
  }
  return counts;
}

void LossCounts::reportSince(const LossCounts& earlier, Losses& losses) const {
  for (const auto& [cause, count] : since(earlier)) losses.add(std::string(cause), count);
  const auto has = [&](Loss cause) {
    return losses.counts.count(kKeys[static_cast<size_t>(cause)]);
  };
  if (has(Loss::BufferFull) || has(Loss::GpuLaunch)) losses.noteFullBuffer();
}

}  // namespace autoprof
