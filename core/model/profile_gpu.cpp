// The part of Profile that adds up GPU work, and gives the autograd engine's work to its owners.

#include <algorithm>

#include "model/budget.h"
#include "model/profile.h"

namespace autoprof {

Profile::Work& Profile::workNamed(std::string_view name, GpuWork::Type type) {
  if (const auto found = workByName_.find(name); found != workByName_.end()) {
    return *found->second;
  }
  Work& row = work_.emplace_back();
  row.name = name;
  row.type = type;
  if (type == GpuWork::Type::Kernel) row.kernelClass = classOfKernel(name);
  workByName_[row.name] = &row;
  return row;
}

/// Kernels' names are long and interned, so their addresses are the quicker key.
Profile::Work& Profile::rowOf(const GpuWork& work) {
  Work*& row = workByAddress_[work.name.empty() ? nullptr : work.name.data()];
  if (!row) row = &workNamed(work.name, work.type);
  return *row;
}

void Profile::gpuWork(const SliceStack& launchStack, const GpuWork& work) {
  if (work.type == GpuWork::Type::Sync) return;
  const Nanos duration = work.end - work.start;
  Work& kernel = rowOf(work);
  kernel.durations.add(duration);
  kernel.total += duration;
  kernel.bytes += work.bytes;
  if (launchStack.empty()) return;

  stepListOfWork_.resize(info_.gpuWorkCount);
  stepListOfWork_[work.index] = stepListOf(launchStack);
  boundsOfStep_.resize(steps_.size());
  for (const uint32_t step : stepLists_.back()) {
    WorkBounds& bounds = boundsOfStep_[step];
    bounds = {std::min(bounds.start, work.start), std::max(bounds.end, work.end)};
  }
  const Slice& launch = launchStack.back();
  Frame& owner = ownerIn(launchStack);
  owner.row->range.gpuSelf += duration;
  owner.gpuTotal += duration;
  const Frame& call = frames_[launch.thread->index].back();
  nodes_[owner.node != 0 ? owner.node : call.node].gpuSelf += duration;
  Range* elsewhere = autograd_.isActive() ? addBackwardWork(*launch.thread, duration) : nullptr;
  Range* shown = owner.shown ? owner.shown : elsewhere;
  if (shown && owner.row->range.isFolded) shown->folded.gpu += duration;
  if (Share* share = shareOf(owner.row->range, launch, call)) share->gpuSelf += duration;
  if (Share* share = shareOf(kernel, launch, call)) {
    share->gpuSelf += duration;
    ++share->count;
  }
}

uint32_t Profile::stepListOf(const SliceStack& launchStack) {
  const uint32_t innermost = launchStack.back().step;
  std::vector<uint32_t>& steps = stepListBuffer_;
  steps.assign(innermost == Slice::kNoStep ? 0 : 1, innermost);
  const Thread& thread = *launchStack.back().thread;
  const std::optional<uint32_t> waiter = autograd_.waiterOf(thread);
  for (const OpenStep& step : openSteps_) {
    const bool isOfLaunch = step.thread == &thread || step.thread->index == waiter;
    if (isOfLaunch && step.index != innermost) steps.push_back(step.index);
  }
  if (steps != stepLists_.back()) stepLists_.push_back(steps);
  return static_cast<uint32_t>(stepLists_.size() - 1);
}

void Profile::gpuWorkInOrder(const GpuWork& work) {
  if (work.type == GpuWork::Type::Sync) return;
  if (!busyClock_.hasBegun()) planBusyReadings();
  const BusyClock::Reading end = busyClock_.add(work.start, work.end);
  if (work.type == GpuWork::Type::Kernel) {
    kernels_.add(work.start, work.end);
    const bool communicates = rowOf(work).kernelClass == KernelClass::Communication;
    (communicates ? communication_ : compute_).add(work.start, work.end);
  }
  if (stepListOfWork_.empty()) return;
  workOfStep_.resize(steps_.size());
  const std::vector<uint32_t>& steps = stepLists_[stepListOfWork_[work.index]];
  if (steps.empty()) strayWorkEnd_ = std::max(strayWorkEnd_, end);
  for (const uint32_t step : steps) {
    workOfStep_[step].add(work.start, work.end);
    if (step == 0) inheritedWorkEnd_ = strayWorkEnd_;
  }
}

void Profile::finishGpuTotals() {
  stepListOfWork_ = std::vector<uint32_t>();
  boundsOfStep_ = std::vector<WorkBounds>();
  gpuTimeline_.compute = compute_.covered();
  gpuTimeline_.communication = communication_.covered();
  gpuTimeline_.communicationOverlapped =
      compute_.covered() + communication_.covered() - kernels_.covered();
  gpuTimeline_.span = busyClock_.work().span();
  gpuTimeline_.idle = gpuTimeline_.span - busyClock_.work().covered();
  busyClock_ = BusyClock();
}

bool Profile::lacksGpuWork() const {
  uint64_t kept = 0;
  for (const Work& work : work_) kept += work.durations.count();
  return autoprof::lacksGpuWork(losses_, kept);
}

/// The node of the range that waits for this thread, or the root.
uint32_t Profile::parentOfAutogradWork(const Thread& thread) const {
  const std::optional<uint32_t> waiter = autograd_.waiterOf(thread);
  if (!waiter) return 0;
  const std::vector<Frame>& frames = frames_[*waiter];
  const auto range = std::find_if(frames.rbegin(), frames.rend(), [](const Frame& frame) {
    return !isApiCall(frame.row->range.category);
  });
  return range == frames.rend() ? 0 : range->node;
}

/// Visits the ranges that are open on the thread, from the inside, unless this visit has met them.
template <class Visit>
void Profile::visitOutermost(uint32_t thread, Visit visit) {
  const std::vector<Frame>& frames = frames_[thread];
  size_t depth = frames.size();
  for (size_t left = kDeepestNode; depth > 0 && left > 0; --left, --depth) {
    if (frames[depth - 1].isNested()) depth = frames[depth - 1].outerDepth;
    RangeRow& row = *frames[depth - 1].row;
    if (std::exchange(row.visit, visits_) != visits_ && !isApiCall(row.range.category)) {
      visit(row.range);
    }
  }
}

/// Adds to the ranges that the work belongs to, though they are not open on its thread. Returns the
/// innermost of them that is shown, or null.
Profile::Range* Profile::addBackwardWork(const Thread& thread, Nanos duration) {
  const std::optional<uint32_t> waiter = autograd_.waiterOf(thread);
  const std::vector<uint32_t>& modules = autograd_.modulesOfOpenNodes(thread);
  if (!waiter && modules.empty()) return nullptr;
  Range* innermost = nullptr;
  const auto add = [&](Range& range) {
    range.gpuTotal += duration;
    if (!innermost && !range.isFolded) innermost = &range;
  };
  // The thread's own ranges get the work as they end.
  ++visits_;
  visitOutermost(thread.index, [](Range&) {});
  for (auto index = modules.rbegin(); index != modules.rend(); ++index) {
    RangeRow& row = rows_[*index - 1];
    row.range.gpuBackward += duration;
    if (std::exchange(row.visit, visits_) != visits_) add(row.range);
  }
  if (waiter) visitOutermost(*waiter, add);
  return innermost;
}

void Profile::addBackwardMemory(const Thread& thread, const NetBytes& change) {
  const std::optional<uint32_t> waiter = autograd_.waiterOf(thread);
  if (!waiter) return;
  ++visits_;
  visitOutermost(thread.index, [](Range&) {});
  visitOutermost(*waiter, [&](Range& range) { range.memory.add(change); });
}

void Profile::endAutogradSlice(const SliceStack& stack, Nanos duration) {
  const AutogradTracker::Ended& ended = autograd_.end(stack);
  for (const uint32_t index : ended.modules) rows_[index - 1].range.cpuBackward += duration;
  const Frame& frame = frames_[stack.back().thread->index].back();
  if (!ended.wasAwaited || frame.row->range.isFolded) return;
  const uint32_t parent = nodes_[frame.node].parent;
  if (parent != 0) nodes_[parent].cpuSelf -= duration;
}

}  // namespace autoprof
