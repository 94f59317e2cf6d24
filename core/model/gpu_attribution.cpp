#include "model/gpu_attribution.h"

#include <algorithm>
#include <numeric>

namespace autoprof {
namespace {

/// A trace of ours that is read back has its count already.
void countAtLeast(Losses& losses, const std::string& cause, uint64_t count) {
  if (count > 0) losses.counts[cause] = std::max(losses.counts[cause], count);
}

}  // namespace

GpuAttribution::GpuAttribution(const GpuWorkList& work, EventSink& sink)
    : work_(work), sink_(sink), isLaunched_(work.size()), order_(work.size()) {
  std::iota(order_.begin(), order_.end(), 0);
  const auto comesFirst = [&](uint32_t a, uint32_t b) {
    const Nanos startOfA = work_.startAt(a);
    const Nanos startOfB = work_.startAt(b);
    return startOfA != startOfB ? startOfA < startOfB : work_.at(a).end > work_.at(b).end;
  };
  // A merge sort takes few steps on work that is nearly in order_.
  std::stable_sort(order_.begin(), order_.end(), comesFirst);
}

size_t GpuAttribution::firstWith(int64_t correlation) const {
  const auto isBefore = [&](size_t index) { return work_.correlationAt(index) < correlation; };
  // Calls mostly come in the order of their ids.
  size_t low = next_ > 0 && isBefore(next_ - 1) ? next_ : 0;
  size_t high = low < work_.size() && !isBefore(low) ? low : work_.size();
  while (low < high) {
    const size_t middle = low + (high - low) / 2;
    isBefore(middle) ? low = middle + 1 : high = middle;
  }
  return low;
}

GpuWork GpuAttribution::workAt(size_t index) const {
  GpuWork work = work_.at(index);
  work.index = static_cast<uint32_t>(index);
  if (outerCalls_.empty()) return work;
  const auto outer = outerCalls_.find(index);
  if (outer != outerCalls_.end()) work.correlation = outer->second;
  return work;
}

void GpuAttribution::launch(int64_t correlation, const SliceStack& stack) {
  if (correlation == 0) return;
  const Slice& call = stack.back();
  for (next_ = firstWith(correlation);
       next_ < work_.size() && !isLaunched_[next_] && work_.correlationAt(next_) == correlation;
       ++next_) {
    isLaunched_[next_] = true;
    if (call.number != correlation) outerCalls_[next_] = call.number;
    const GpuWork work = workAt(next_);
    beforeLaunch_ += work.start < call.start && work.type != GpuWork::Type::Sync;
    sink_.gpuWork(stack, work);
  }
}

void GpuAttribution::adopt(const SliceStack& stack, Nanos end) {
  for (; nextToAdopt_ < order_.size() && work_.startAt(order_[nextToAdopt_]) < end;
       ++nextToAdopt_) {
    const uint32_t index = order_[nextToAdopt_];
    if (isLaunched_[index] || work_.startAt(index) < stack.back().start) continue;
    isLaunched_[index] = true;
    sink_.gpuWork(stack, workAt(index));
  }
}

void GpuAttribution::finish(Losses& losses) {
  uint64_t withoutLaunch = 0;
  for (size_t index = 0; index < work_.size(); ++index) {
    if (isLaunched_[index]) continue;
    const GpuWork work = workAt(index);
    withoutLaunch += work.type != GpuWork::Type::Sync;
    sink_.gpuWork({}, work);
  }
  countAtLeast(losses, "gpu_work_without_launch", withoutLaunch);
  countAtLeast(losses, "gpu_work_before_launch", beforeLaunch_);

  for (const uint32_t index : order_) sink_.gpuWorkInOrder(workAt(index));
}

}  // namespace autoprof
