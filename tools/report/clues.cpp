#include "report/clues.h"

#include <algorithm>

namespace autoprof {
namespace {

// Work that is launched this shortly before the GPU runs dry still comes too late.
constexpr Nanos kLaunchLatency = 20'000;

std::string sliceName(const Slice& slice) {
  const std::string name(slice.type->name);
  return slice.type->category == Category::Step ? name + '#' + std::to_string(slice.number) : name;
}

}  // namespace

void Clues::Range::add(const Range& more) {
  onStepThread += more.onStepThread;
  drives |= more.drives;
  gpuStarved += more.gpuStarved;
  count += more.count;
  total += more.total;
  endSum += more.endSum;
}

void Clues::add(const Clues& later) {
  for (const auto& [name, range] : later.ranges) ranges[name].add(range);
  for (const auto& [place, time] : later.syncs) syncs[place] += time;
  syncCount += later.syncCount;
  collectives += later.collectives;
  loop += later.loop;
  betweenSteps += later.betweenSteps;
  shortGaps += later.shortGaps;
  longGaps += later.longGaps;
  launches += later.launches;
  openAtEnd = later.openAtEnd;
}

const Clues::Range& Clues::of(std::string_view name) const {
  static constexpr Range kNone;
  const auto found = ranges.find(name);
  return found == ranges.end() ? kNone : found->second;
}

ClueCollector::OfType& ClueCollector::stateOf(const RangeType& type) {
  if (type.index >= types_.size()) types_.resize(type.index + 1);
  OfType& state = types_[type.index];
  if (!state.type) state = {&type, purposeOf(type.name, type.category), {}};
  return state;
}

ClueCollector::OfThread& ClueCollector::stateOf(const Thread& thread) {
  if (thread.index >= threads_.size()) threads_.resize(thread.index + 1);
  return threads_[thread.index];
}

/// A clock that runs while the GPU has nothing to do. Work arrives with its launch, so all that is
/// queued by now is known.
Nanos ClueCollector::starvedBy(Nanos time) {
  if (clues_.launches == 0) return 0;
  starved_ += std::max<Nanos>(time - std::max(starvedUntil_, gpuBusyUntil_), 0);
  starvedUntil_ = std::max(starvedUntil_, time);
  return starved_;
}

void ClueCollector::beginSlice(const SliceStack& stack) {
  const Slice& slice = stack.back();
  OfThread& thread = stateOf(*slice.thread);
  thread.starvedAtBegin.push_back(starvedBy(slice.start));
  thread.openCollectives += stateOf(*slice.type).purpose == Purpose::Collective;
  if (slice.type->category != Category::Step) return;
  if (!hasSteps_) {
    // What came before the first step is not part of the loop.
    firstStepStart_ = lastStepEnd_ = slice.start;
    syncs_.clear();
    clues_.syncCount = 0;
    for (OfType& type : types_) type.range.onStepThread = 0;
    for (OfThread& other : threads_) other.collectives = 0;
  }
  hasSteps_ = thread.steps = true;
  if (openSteps_++ == 0) clues_.betweenSteps += slice.start - lastStepEnd_;
}

void ClueCollector::endSlice(const SliceStack& stack, const SliceEnd& end) {
  const Slice& slice = stack.back();
  const Nanos duration = end.time - slice.start;
  OfThread& thread = stateOf(*slice.thread);
  OfType& type = stateOf(*slice.type);
  const bool isOnStepThread = thread.steps || !hasSteps_;

  Clues::Range& range = type.range;
  if (isOnStepThread) range.onStepThread += duration;
  range.drives |= thread.steps || thread.launches;
  range.gpuStarved += starvedBy(end.time) - thread.starvedAtBegin.back();
  thread.starvedAtBegin.pop_back();
  ++range.count;
  range.total += duration;
  range.endSum += static_cast<long double>(end.time);

  if (type.purpose == Purpose::Collective) {
    --thread.openCollectives;
    if (thread.openCollectives == 0 && isOnStepThread) thread.collectives += duration;
  }
  // A copy to or from pageable memory waits too, whatever its name says.
  const bool awaitedCopy = thread.copyingCall == slice.id && thread.copyEnd <= end.time;
  if ((type.purpose == Purpose::GpuSync || awaitedCopy) && (isOnStepThread || thread.launches))
    addSync(stack, duration);
  if (slice.type->category == Category::Step) {
    --openSteps_;
    lastStepEnd_ = end.time;
  }
  if (end.cause == SliceEnd::Cause::Cut && thread.cut.ranges.empty()) {
    for (const Slice& open : stack) thread.cut.ranges.push_back(sliceName(open));
    thread.cut.innermostFor = end.wholeDuration;
  }
}

void ClueCollector::addSync(const SliceStack& stack, Nanos duration) {
  const RangeType* owner = nullptr;
  const RangeType* outermost = nullptr;
  for (auto slice = stack.rbegin() + 1; slice != stack.rend(); ++slice) {
    if (slice->type->category == Category::Step) break;
    (owner ? outermost : owner) = slice->type;
  }
  syncs_[{stack.back().type, owner, outermost}] += duration;
  ++clues_.syncCount;
}

void ClueCollector::gpuWork(const SliceStack& launchStack, const GpuWork& work) {
  if (launchStack.empty() || work.type == GpuWork::Type::Sync) return;
  const Slice& launch = launchStack.back();
  OfThread& thread = stateOf(*launch.thread);
  thread.launches = true;
  if (work.type == GpuWork::Type::Copy && isApiCall(launch.type->category)) {
    thread.copyingCall = launch.id;
    thread.copyEnd = work.end;
  }
  // The nodes of a graph share one launch.
  if (thread.lastLaunch != launch.id) {
    thread.lastLaunch = launch.id;
    const Nanos gap = work.start - gpuBusyUntil_;
    if (clues_.launches++ > 0 && gap > 0 && launch.start + kLaunchLatency > gpuBusyUntil_)
      (gap > Clues::kLongestLaunchGap ? clues_.longGaps : clues_.shortGaps) += gap;
  }
  gpuBusyUntil_ = std::max(gpuBusyUntil_, work.end);
}

void ClueCollector::endTrace(const std::vector<const Thread*>& threads, const Losses& /*losses*/) {
  if (hasSteps_) clues_.loop = lastStepEnd_ - firstStepStart_;
  for (OfType& state : types_) {
    if (!state.type) continue;
    state.range.drives |= !hasSteps_;
    const bool isStep = state.type->category == Category::Step;
    clues_.ranges[std::string(state.type->name) + (isStep ? "*" : "")].add(state.range);
  }
  for (const auto& [place, time] : syncs_) {
    const auto& [call, owner, outermost] = place;
    std::string path;
    for (const RangeType* range : {outermost, owner}) {
      if (range) path.append(range->name).append(" > ");
    }
    clues_.syncs[path.append(call->name)] += time;
  }
  for (const Thread* thread : threads) {
    OfThread& state = stateOf(*thread);
    clues_.collectives = std::max(clues_.collectives, state.collectives);
    if (state.cut.ranges.empty()) continue;
    state.cut.threadId = thread->id;
    state.cut.threadName = thread->name;
    clues_.openAtEnd.push_back(std::move(state.cut));
  }
}

}  // namespace autoprof
