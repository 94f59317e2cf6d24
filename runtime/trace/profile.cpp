#include "trace/profile.h"

#include "support/text.h"
#include "trace/shapes.h"

namespace autoprof {
namespace {

bool isCommunication(std::string_view kernel) {
  return startsWith(kernel, "nccl") || startsWith(kernel, "void nccl");
}

}  // namespace

Profile::Tally& Profile::tallyNamed(const RangeType& type, std::string shapes) {
  std::string name(type.name);
  if (type.category == Category::Step) name += '*';
  const auto found = talliesByName_.find({name, type.category, shapes});
  if (found != talliesByName_.end()) return *found->second;

  Tally& tally = tallies_.emplace_back();
  tally.index = static_cast<uint32_t>(tallies_.size());
  tally.range.name = std::move(name);
  tally.range.shapes = std::move(shapes);
  tally.range.category = type.category;
  talliesByName_[{tally.range.name, type.category, tally.range.shapes}] = &tally;
  return tally;
}

inline Profile::Tally& Profile::tallyFor(const Slice& slice) {
  const RangeType& type = *slice.type;
  // A step often takes its own number, which would give each step a row.
  if (settings_.groupByShape && slice.shapes && type.category != Category::Step) {
    return tallyNamed(type, shapesText(*slice.shapes));
  }
  if (type.index >= talliesByType_.size()) talliesByType_.resize(type.index + 1);
  Tally*& tally = talliesByType_[type.index];
  if (!tally) tally = &tallyNamed(type, {});
  return *tally;
}

uint32_t Profile::childNode(uint32_t parent, const Tally& tally) {
  const auto [child, isNew] = children_.try_emplace(uint64_t{parent} << 32U | tally.index,
                                                    static_cast<uint32_t>(nodes_.size()));
  if (isNew) nodes_.push_back({parent, &tally.range, 0, 0});
  return child->second;
}

inline Profile::Share* Profile::shareOf(StepShares& shares, const Slice& slice) const {
  if (!settings_.keepStepShares || slice.step == Slice::kNoStep) return nullptr;
  if (!shares.empty() && shares.rbegin()->first == slice.step) return &shares.rbegin()->second;
  return &shares[slice.step];
}

void Profile::beginSlice(const SliceStack& stack) {
  const Slice& slice = stack.back();
  Tally& tally = tallyFor(slice);
  if (tally.openCount++ == 0) {
    tally.openOn = slice.thread;
    tally.openSince = slice.start;
  } else if (tally.openOn != slice.thread) {
    tally.range.threadsOverlap = true;
  }

  if (slice.thread->index >= frames_.size()) frames_.resize(slice.thread->index + 1);
  std::vector<Frame>& frames = frames_[slice.thread->index];
  uint32_t node = frames.empty() ? 0 : frames.back().node;
  if (settings_.keepCallTree && frames.size() < kDeepestNode) node = childNode(node, tally);
  Frame& frame = frames.emplace_back();
  frame.tally = &tally;
  frame.node = node;

  if (slice.type->category == Category::Step && !slice.continued) {
    steps_.push_back({std::string(slice.type->name) + '#' + std::to_string(slice.number)});
  }
}

void Profile::endSlice(const SliceStack& stack, const SliceEnd& end) {
  const Slice& slice = stack.back();
  std::vector<Frame>& frames = frames_[slice.thread->index];
  const Frame frame = frames.back();
  frames.pop_back();

  const Nanos duration = end.time - slice.start;
  Range& range = frame.tally->range;
  range.cpuTotal += duration;
  range.cpuSelf += duration - frame.childTime;
  range.gpuTotal += frame.gpuTotal;
  range.memory.add(frame.memory);
  nodes_[frame.node].cpuSelf += duration - frame.childTime;
  if (Share* share = shareOf(range.shares, slice)) {
    share->count += end.cause != SliceEnd::Cause::Split;
    share->cpuTotal += duration;
    share->cpuSelf += duration - frame.childTime;
  }
  if (--frame.tally->openCount == 0) range.wall += end.time - frame.tally->openSince;
  if (!frames.empty()) {
    frames.back().childTime += duration;
    frames.back().gpuTotal += frame.gpuTotal;
    frames.back().memory.add(frame.memory);
  }

  if (end.cause == SliceEnd::Cause::Split) return;
  // Cuts come last.
  if (++range.count == 1 || end.cause != SliceEnd::Cause::Cut)
    range.durations.add(end.wholeDuration);
  if (range.category == Category::Step) {
    steps_[slice.step].duration = end.wholeDuration;
    steps_[slice.step].cut = end.cause == SliceEnd::Cause::Cut;
  }
}

/// What an API call does belongs to the range around it, if there is one.
Profile::Frame& Profile::ownerIn(const SliceStack& stack) {
  std::vector<Frame>& frames = frames_[stack.back().thread->index];
  const bool skipsCall = frames.size() > 1 && isApiCall(stack.back().type->category);
  return frames[frames.size() - (skipsCall ? 2 : 1)];
}

void Profile::memory(const Thread& /*thread*/, const SliceStack& stack, const MemoryEvent& event) {
  if (event.block.kind == MemoryBlock::Kind::Segment) return;
  const bool onGpu = isDevice(event.block.space);
  (onGpu ? hasGpuMemory_ : hasHostMemory_) = true;
  if (stack.empty()) return;
  NetBytes change;
  (onGpu ? change.gpu : change.host) =
      static_cast<int64_t>(event.block.size) * (event.isFree ? -1 : 1);
  Frame& owner = ownerIn(stack);
  owner.memory.add(change);
  owner.tally->range.selfMemory.add(change);
}

Profile::Work& Profile::workNamed(const GpuWork& work) {
  if (const auto found = workByName_.find(work.name); found != workByName_.end()) {
    return *found->second;
  }
  Work& row = work_.emplace_back();
  row.name = work.name;
  row.type = work.type;
  workByName_[row.name] = &row;
  return row;
}

void Profile::gpuWork(const SliceStack& launchStack, const GpuWork& work) {
  if (work.type == GpuWork::Type::Sync) return;
  const Nanos duration = work.end - work.start;
  Work& row = workNamed(work);
  row.durations.add(duration);
  row.total += duration;
  row.bytes += work.bytes;

  Intervals& kernels = isCommunication(work.name) ? communication_ : compute_;
  (work.type == GpuWork::Type::Kernel ? kernels : transfers_).add(work.start, work.end);
  if (launchStack.empty()) return;

  const Slice& launch = launchStack.back();
  for (const Slice& slice : launchStack) {
    const bool isOuterStep = slice.type->category == Category::Step && slice.step != launch.step;
    if (isOuterStep) workOfStep_[slice.step].add(work.start, work.end);
  }
  if (launch.step != Slice::kNoStep) workOfStep_[launch.step].add(work.start, work.end);

  Frame& owner = ownerIn(launchStack);
  owner.tally->range.gpuSelf += duration;
  nodes_[owner.node].gpuSelf += duration;
  owner.gpuTotal += duration;
  for (StepShares* shares : {&row.shares, &owner.tally->range.shares}) {
    if (Share* share = shareOf(*shares, launch)) share->gpuSelf += duration;
  }
  if (Share* share = shareOf(row.shares, launch)) ++share->count;
}

void Profile::endTrace(const std::vector<const Thread*>& /*threads*/, const Losses& losses) {
  losses_ = losses;
  for (uint32_t index = 0; index < steps_.size(); ++index) {
    const auto work = workOfStep_.find(index);
    const auto extent = work == workOfStep_.end() ? Intervals::Extent{} : work->second.measure();
    Step& step = steps_[index];
    step.gpuBusy = extent.covered;
    step.gpuIdle = std::max(step.duration, extent.span) - extent.covered;
  }

  gpuTimeline_.compute = compute_.measure().covered;
  gpuTimeline_.communication = communication_.measure().covered;
  Intervals all = std::move(compute_);
  all.add(communication_);
  gpuTimeline_.communicationOverlapped =
      gpuTimeline_.compute + gpuTimeline_.communication - all.measure().covered;
  all.add(transfers_);
  const Intervals::Extent extent = all.measure();
  gpuTimeline_.span = extent.span;
  gpuTimeline_.idle = extent.span - extent.covered;
}

std::vector<const Profile::Range*> Profile::ranges() const {
  std::vector<const Range*> ranges;
  ranges.reserve(tallies_.size());
  for (const Tally& tally : tallies_) ranges.push_back(&tally.range);
  return ranges;
}

}  // namespace autoprof
