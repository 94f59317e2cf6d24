#include "report/memory_use.h"

#include <algorithm>

#include "support/format.h"

namespace autoprof {
namespace {

using Curve = std::vector<SpaceUse::Point>;

/// Keeps the lowest and the highest point of each stretch of time, and both ends.
void thin(Curve& curve) {
  if (curve.size() <= SpaceUse::kMostPoints) return;
  constexpr Nanos kStretches = SpaceUse::kMostPoints / 4;
  const Nanos width = std::max<Nanos>(curve.back().time - curve.front().time, 0) / kStretches + 1;
  Curve thinned{curve.front()};
  for (auto from = curve.begin() + 1; from < curve.end() - 1;) {
    const Nanos until = from->time + width;
    const auto to = std::find_if(from + 1, curve.end() - 1,
                                 [&](const auto& point) { return point.time >= until; });
    const auto [lowest, highest] = std::minmax_element(
        from, to, [](const auto& a, const auto& b) { return a.allocated < b.allocated; });
    thinned.push_back(*std::min(lowest, highest));
    if (lowest != highest) thinned.push_back(*std::max(lowest, highest));
    from = to;
  }
  thinned.push_back(curve.back());
  curve = std::move(thinned);
}

const RangeType* ownerIn(const SliceStack& stack) {
  const auto owner = std::find_if(stack.rbegin(), stack.rend(), [](const Slice& slice) {
    return !isApiCall(slice.type->category);
  });
  return owner == stack.rend() ? nullptr : owner->type;
}

}  // namespace

void SpaceUse::add(const SpaceUse& later) {
  if (curve.empty()) atStart = later.atStart;
  if (curve.empty() || later.peak > peak) {
    peak = later.peak;
    peakIn = later.peakIn;
  }
  curve.insert(curve.end(), later.curve.begin(), later.curve.end());
  thin(curve);
  atEnd = later.atEnd;
  peakReserved = std::max(peakReserved, later.peakReserved);
  allocations += later.allocations;
  growth.insert(growth.end(), later.growth.begin(), later.growth.end());
  for (const auto& [range, bytes] : later.kept) kept[range] += bytes;
}

void MemoryUseCollector::beginSlice(const SliceStack& stack) {
  const Slice& slice = stack.back();
  if (slice.type->category != Category::Step || slice.type->name != kOwnStepName) return;
  openStep_ = slice.type;
  openStepNumber_ = slice.number;
}

void MemoryUseCollector::endSlice(const SliceStack& stack, const SliceEnd& end) {
  const RangeType& type = *stack.back().type;
  if (type.category != Category::Step || type.name != kOwnStepName) return;
  openStep_ = nullptr;
  if (end.cause != SliceEnd::Cause::Finished) return;
  for (auto& [space, state] : spaces_) state.atStepEnds.push_back(use_[space].atEnd);
}

void MemoryUseCollector::memory(const Thread& /*thread*/, const SliceStack& stack,
                                const MemoryEvent& event) {
  const MemoryBlock& block = event.block;
  if (block.kind == MemoryBlock::Kind::Segment) return;
  const auto size = static_cast<int64_t>(block.size);
  SpaceUse& use = use_[block.space];
  OfSpace& state = spaces_[block.space];
  if (use.curve.empty())
    use.peak = use.atStart = event.allocatedAfter + (event.isFree ? size : -size);
  use.atEnd = event.allocatedAfter;
  use.peakReserved = std::max(use.peakReserved, event.reservedAfter);
  use.curve.push_back({event.time, event.allocatedAfter, event.reservedAfter});
  thin(use.curve);

  if (event.isFree) {
    if (state.live.erase(block.address) == 0) ++state.olderFrees[size];
    return;
  }
  ++use.allocations;
  // Old PyTorch traces have no addresses.
  if (block.address != 0) state.live[block.address] = {ownerIn(stack), size};
  if (event.allocatedAfter <= use.peak) return;
  use.peak = event.allocatedAfter;
  state.peakOwner = ownerIn(stack);
  state.peakStep = openStep_;
  state.peakStepNumber = openStepNumber_;
}

void MemoryUseCollector::endTrace(const std::vector<const Thread*>& /*threads*/,
                                  const Losses& /*losses*/) {
  for (auto& [space, state] : spaces_) {
    SpaceUse& use = use_[space];
    if (state.peakStep) use.peakIn = format("{}#{}", state.peakStep->name, state.peakStepNumber);
    if (state.peakOwner && state.peakOwner != state.peakStep)
      use.peakIn.append(state.peakStep ? " > " : "").append(state.peakOwner->name);
    for (size_t i = 1; i < state.atStepEnds.size(); ++i)
      use.growth.push_back(state.atStepEnds[i] - state.atStepEnds[i - 1]);
    for (const auto& [address, block] : state.live) {
      const bool replacesOlder = state.olderFrees[block.size]-- > 0;
      if (block.owner && !replacesOlder) use.kept[std::string(block.owner->name)] += block.size;
    }
  }
}

}  // namespace autoprof
