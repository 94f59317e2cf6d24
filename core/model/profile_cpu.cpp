// The part of Profile that adds up samples and thread states.

#include <algorithm>
#include <utility>

#include "model/profile.h"

namespace autoprof {
namespace {

// A thread is idle if it is blocked in one stretch for all but this part of the window, and so many
// steps begin meanwhile. One that holds up a step is thus never idle.
constexpr Nanos kPartsOfWindow = 20;
constexpr ptrdiff_t kStepsSleptThrough = 2;

bool fillsWindow(const ThreadInterval& interval, const TraceInfo& info) {
  const Nanos window = info.end - info.start;
  return interval.end - interval.start > window - window / kPartsOfWindow;
}

std::optional<StateTimes> statesFromUsage(const Profile::Step& step) {
  const StepUsage& usage = step.usage;
  if (usage.running == StepUsage::kUnknown || usage.ready == StepUsage::kUnknown) return {};
  // The counts are read a little outside the step.
  const Nanos running = std::min(usage.running, step.duration);
  const Nanos ready = std::min(usage.ready, step.duration - running);
  return StateTimes{running, ready, step.duration - running - ready};
}

}  // namespace

void Profile::addThread(const Thread& thread) {
  frames_.resize(thread.index + 1);
  clocks_.resize(thread.index + 1,
                 {info_.hasThreadStates ? info_.start : INT64_MAX, {}, {}, 0, {}});
}

void Profile::chargeWaits(const Thread& thread, const SliceStack& stack, size_t depth,
                          Nanos until) {
  ThreadClock& clock = clocks_[thread.index];
  const Nanos since = std::exchange(clock.settledUntil, until);
  if (depth == 0) return;
  const Nanos known = std::clamp(clock.wait.end, since, until) - since;
  Waits waits{0, 0, until - since - known};
  (clock.wait.state == RunState::Ready ? waits.ready : waits.blocked) = known;

  const std::vector<Frame>& frames = frames_[thread.index];
  frames[depth - 1].row->range.waits.add(waits);
  for (const OpenStep& step : openSteps_) {
    if (step.thread == &thread) steps_[step.index].waits.add(waits);
  }
  if (known == 0 || !settings_.keepStepShares) return;
  for (size_t level = depth - std::min(depth, kDeepestNode); level < depth; ++level) {
    Share* share = shareOf(frames[level].row->range, stack[level], frames[level]);
    if (!share) continue;
    if (!frames[level].isNestedInStep) {
      share->ready += waits.ready;
      share->blocked += waits.blocked;
    }
    if (level + 1 < depth || stack[level].isBesideStep) continue;
    share->readySelf += waits.ready;
    share->blockedSelf += waits.blocked;
  }
}

void Profile::threadState(const Thread& thread, const SliceStack& stack,
                          const ThreadInterval& interval) {
  if (thread.index >= frames_.size()) addThread(thread);
  ThreadClock& clock = clocks_[thread.index];
  if (interval.start > clock.settledUntil) chargeWaits(thread, stack, stack.size(), interval.start);
  if (interval.state == RunState::Blocked) {
    const bool goesOn = clock.wait.state == RunState::Blocked && clock.wait.end == interval.start;
    if (!goesOn) clock.blockedSince = interval.start;
    if (interval.end - clock.blockedSince > clock.longestBlock.end - clock.longestBlock.start) {
      clock.longestBlock = {clock.blockedSince, interval.end, RunState::Blocked};
      hasDetails_ |= fillsWindow(clock.longestBlock, info_);
    }
  }
  if (interval.state == RunState::Running) {
    clock.settledUntil = std::max(clock.settledUntil, interval.end);
  } else {
    clock.wait = interval;
  }

  const Nanos duration = interval.end - interval.start;
  threads_[thread.id].states[interval.state] += duration;
  if (interval.state == RunState::Blocked) return;
  clock.busy = interval;
  for (const OpenStep& step : openSteps_) {
    if (step.thread != &thread) steps_[step.index].elsewhere[interval.state] += duration;
  }
}

/// An interval is added as it begins, and a step may begin or end in the middle of it.
void Profile::addRestsOfIntervals(const Slice& step, Nanos time, int sign) {
  if (!info_.hasThreadStates) return;
  for (size_t index = 0; index < clocks_.size(); ++index) {
    const ThreadInterval& busy = clocks_[index].busy;
    if (index == step.thread->index || busy.end <= time) continue;
    steps_[step.step].elsewhere[busy.state] += sign * (busy.end - time);
  }
}

bool Profile::isIdle(const Thread& thread) const {
  if (settings_.allRanges || thread.index >= clocks_.size()) return false;
  const ThreadInterval& block = clocks_[thread.index].longestBlock;
  if (!fillsWindow(block, info_)) return false;
  const auto firstAfter = [&](Nanos time) {
    return std::partition_point(steps_.begin(), steps_.end(),
                                [&](const Step& step) { return step.start <= time; });
  };
  return firstAfter(block.end) - firstAfter(block.start) >= kStepsSleptThrough;
}

uint32_t Profile::indexOf(const CodeStack& stack) {
  const auto [known, isNew] =
      codeStackIndices_.try_emplace(stack, static_cast<uint32_t>(codeStacks_.size()));
  if (isNew) codeStacks_.push_back(&known->first);
  return known->second;
}

void Profile::sample(const Thread& thread, const SliceStack& stack, const Sample& sample) {
  const auto [known, isNew] = codeStacksByAddress_.try_emplace(sample.stack);
  if (isNew) known->second = indexOf(*sample.stack);
  SamplePlace place;
  place.stack = known->second;
  if (!stack.empty()) {
    const Frame& frame = frames_[thread.index].back();
    place.range = &frame.row->range;
    place.node = frame.node;
  } else if (!openSteps_.empty()) {
    place.range = openSteps_.back().range;
    place.isBesideStep = true;
  }
  samples_[place] += sample.weight;
  threads_[thread.id].sampled += sample.weight;

  if (!settings_.keepStepShares) return;
  for (const OpenStep& step : openSteps_) {
    if (step.thread != &thread || step.index >= stepsWithShares_) continue;
    const auto [share, isNewShare] = steps_[step.index].sampled.try_emplace(place.stack);
    share->second += sample.weight;
    shareCount_ += isNewShare;
  }
}

std::optional<StateTimes> Profile::statesOf(const Range& range) const {
  return info_.hasThreadStates ? range.waits.split(range.cpuSelf) : std::nullopt;
}

void Profile::finishCpuTotals(const std::vector<const Thread*>& threads) {
  codeStacksByAddress_.clear();
  for (const Thread* thread : threads) {
    const auto totals = threads_.find(thread->id);
    if (totals == threads_.end()) continue;
    totals->second.id = thread->id;
    totals->second.name = thread->name;
    totals->second.isIdle = isIdle(*thread);
  }
  for (Step& step : steps_) {
    if (info_.hasThreadStates) step.states = step.waits.split(step.duration);
    if (!step.states) step.states = statesFromUsage(step);
  }
  if (info_.hasThreadStates) return;
  // Another window of the process may have states.
  for (RangeRow& row : rows_) row.range.waits.unknown = row.range.cpuSelf;
}

/// The later window's steps have been appended already.
void Profile::addCpuTotals(const Profile& later,
                           const std::unordered_map<const Range*, const RangeRow*>& rows,
                           const std::vector<uint32_t>& nodes) {
  info_.hasThreadStates |= later.info_.hasThreadStates;
  std::vector<uint32_t> stacks;
  stacks.reserve(later.codeStacks_.size());
  for (const CodeStack* stack : later.codeStacks_) stacks.push_back(indexOf(*stack));
  for (const auto& [place, time] : later.samples_) {
    const Range* range = place.range ? &rows.at(place.range)->range : nullptr;
    samples_[{range, place.isBesideStep, nodes[place.node], stacks[place.stack]}] += time;
  }
  for (size_t index = steps_.size() - later.steps_.size(); index < steps_.size(); ++index) {
    std::map<uint32_t, Nanos>& sampled = steps_[index].sampled;
    for (const auto& [stack, time] : std::exchange(sampled, {})) sampled[stacks[stack]] = time;
  }
  for (const auto& [id, more] : later.threads_) {
    ThreadTotals& totals = threads_[id];
    totals.isIdle = more.isIdle && (totals.isIdle || totals.id == 0);
    totals.id = id;
    totals.name = more.name;
    totals.states.add(more.states);
    totals.sampled += more.sampled;
  }
}

}  // namespace autoprof
