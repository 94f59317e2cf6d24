// The part of Profile that measures steps.

#include <algorithm>
#include <queue>

#include "model/profile.h"

namespace autoprof {
namespace {

/// When the GPU had done the work of one thread's earlier steps, whatever their kinds.
class GpuBacklog {
 public:
  void add(Nanos stepEnd, Nanos workEnd) { open_.emplace(stepEnd, workEnd); }

  /// Times must not fall from call to call. A step that is still open then is not an earlier one.
  std::optional<Nanos> endOfStepsBefore(Nanos time) {
    for (; !open_.empty() && open_.top().first <= time; open_.pop()) {
      end_ = std::max(end_.value_or(INT64_MIN), open_.top().second);
    }
    return end_;
  }

 private:
  using Ends = std::pair<Nanos, Nanos>;
  std::priority_queue<Ends, std::vector<Ends>, std::greater<>> open_;
  std::optional<Nanos> end_;
};

/// The step's start, moved on by as much as its work ends after it.
Nanos laggedStart(const Profile::Step& step, Nanos workEnd) {
  return std::max(step.start, workEnd - step.duration);
}

}  // namespace

void Profile::beginStep(const SliceStack& stack, const Range& range) {
  const Slice& slice = stack.back();
  if (!beginsHaveDetails_) autograd_.begin(stack, 0);
  openSteps_.push_back({static_cast<uint32_t>(steps_.size()), slice.thread, &range});
  steps_.push_back({std::string(slice.type->name) + '#' + std::to_string(slice.number)});
  steps_.back().start = slice.start;
  steps_.back().thread = slice.thread->index;
  steps_.back().beginsTrace = steps_.size() == 1;
  if (settings_.keepStepShares) addRestsOfIntervals(slice, slice.start, 1);
  if (settings_.keepStepShares && shareCount_ < kMostShares) stepsWithShares_ = steps_.size();
}

void Profile::endStep(const Slice& slice, const SliceEnd& end) {
  // An excerpt of a trace may have the last piece of a step without its first.
  if (slice.step >= steps_.size()) return;
  Step& step = steps_[slice.step];
  step.duration = end.wholeDuration;
  step.cut = end.cause == SliceEnd::Cause::Cut;
  if (end.usage) step.usage = *end.usage;
  if (settings_.keepStepShares) addRestsOfIntervals(slice, end.time, -1);
  const auto open = std::find_if(openSteps_.rbegin(), openSteps_.rend(),
                                 [&](const OpenStep& other) { return other.index == slice.step; });
  if (open != openSteps_.rend()) openSteps_.erase(std::next(open).base());
}

/// At each time at which `finishSteps` may find that a step's pace begins or ends.
void Profile::planBusyReadings() {
  boundsOfStep_.resize(steps_.size());
  for (size_t index = 0; index < steps_.size(); ++index) {
    const Step& step = steps_[index];
    busyClock_.planReading(step.start);
    busyClock_.planReading(step.start + step.duration);
    const WorkBounds& work = boundsOfStep_[index];
    if (work.start > work.end) continue;
    for (const Nanos time : {work.start, work.end, laggedStart(step, work.end)})
      busyClock_.planReading(time);
  }
}

void Profile::finishSteps() {
  busyClock_.finish(inheritedWorkEnd_);
  std::map<uint32_t, GpuBacklog> backlogs;  // by thread
  for (size_t index = 0; index < steps_.size(); ++index) {
    const Coverage work = workOfStep_.empty() ? Coverage() : workOfStep_[index];
    Step& step = steps_[index];
    step.gpuBusy = work.covered();
    const Nanos stepEnd = step.start + step.duration;
    if (work.span() == 0) {
      step.pace = step.duration;
      step.gpuIdle = busyClock_.idleBetween(step.start, stepEnd);
      continue;
    }

    // The first step has no earlier one to tell when the GPU became free for it. It is taken to
    // lag as much at its start as at its end, unless the GPU had turned to its work sooner.
    const Nanos turnedTo = std::max(work.end() - work.span(), inheritedWorkEnd_.time);
    const Nanos firstFree = std::min(turnedTo, laggedStart(step, work.end()));
    GpuBacklog& backlog = backlogs[step.thread];
    const Nanos gpuFree = backlog.endOfStepsBefore(step.start).value_or(firstFree);
    const Nanos from = std::max(step.start, gpuFree);
    const Nanos to = std::max(stepEnd, work.end());
    step.pace = std::max(to - from, work.covered());
    step.gpuIdle = busyClock_.idleBetween(from, to);
    backlog.add(stepEnd, work.end());
  }
  markStub();
}

void Profile::markStub() {
  if (!info_.stubStart) return;
  Distribution durations;
  for (Step& step : steps_) {
    if (step.kind() != kOwnStepName) continue;
    step.isStub = step.start == info_.stubStart;
    if (!step.isStub) durations.add(step.duration);
  }
  for (RangeRow& row : rows_) {
    if (row.range.category == Category::Step && row.range.name == std::string(kOwnStepName) + '*') {
      row.range.durations = durations;
    }
  }
}

}  // namespace autoprof
