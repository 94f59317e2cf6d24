#include "model/profile.h"

#include "format/shapes.h"
#include "support/text.h"

namespace autoprof {
namespace {

bool isCommunication(std::string_view kernel) {
  return startsWith(kernel, "nccl") || startsWith(kernel, "void nccl");
}

void addTotals(Profile::Range& range, const Profile::Range& more) {
  range.count += more.count;
  range.durations.add(more.durations);
  range.cpuTotal += more.cpuTotal;
  range.cpuSelf += more.cpuSelf;
  range.wall += more.wall;
  range.gpuTotal += more.gpuTotal;
  range.gpuSelf += more.gpuSelf;
  range.memory.add(more.memory);
  range.selfMemory.add(more.selfMemory);
  addMetrics(range.metrics, more.metrics);
  range.threadsOverlap |= more.threadsOverlap;
}

}  // namespace

Profile::Tally& Profile::tallyOfType(const RangeType& type, std::string shapes) {
  std::string name(type.name);
  if (type.category == Category::Step) name += '*';
  return tallyNamed(std::move(name), type.category, categoryName(type), std::move(shapes));
}

Profile::Tally& Profile::tallyNamed(std::string name, Category category,
                                    std::string_view categoryName, std::string shapes) {
  const auto found = talliesByName_.find({name, category, categoryName, shapes});
  if (found != talliesByName_.end()) return *found->second;

  Tally& tally = tallies_.emplace_back();
  tally.index = static_cast<uint32_t>(tallies_.size());
  tally.range.name = std::move(name);
  tally.range.shapes = std::move(shapes);
  tally.range.category = category;
  tally.range.categoryName = categoryName;
  talliesByName_[{tally.range.name, category, tally.range.categoryName, tally.range.shapes}] =
      &tally;
  return tally;
}

inline Profile::Tally& Profile::tallyFor(const Slice& slice) {
  const RangeType& type = *slice.type;
  // A step often takes its own number, which would give each step a row.
  if (settings_.groupByShape && slice.shapes && type.category != Category::Step) {
    return tallyOfType(type, shapesText(*slice.shapes));
  }
  if (type.index >= talliesByType_.size()) talliesByType_.resize(type.index + 1);
  Tally*& tally = talliesByType_[type.index];
  if (!tally) tally = &tallyOfType(type, {});
  return *tally;
}

uint32_t Profile::childNode(uint32_t parent, const Tally& tally) {
  const auto [child, isNew] = children_.try_emplace(uint64_t{parent} << 32U | tally.index,
                                                    static_cast<uint32_t>(nodes_.size()));
  if (isNew) nodes_.push_back({parent, &tally.range});
  return child->second;
}

template <class Row>
Profile::Share* Profile::shareOf(Row& row, const Slice& slice, const Frame& frame) {
  if (stepsWithShares_ == 0) return nullptr;
  const bool isInGap = slice.step == Slice::kNoStep;
  if (isInGap && frame.stepsBefore != steps_.size()) return nullptr;
  const uint32_t step = isInGap ? frame.stepsBefore - 1 : slice.step;
  if (step >= stepsWithShares_) return nullptr;
  StepShares& shares = isInGap ? row.gapShares : row.shares;
  if (!shares.empty() && shares.rbegin()->first == step) return &shares.rbegin()->second;
  const auto [share, isNew] = shares.try_emplace(step);
  shareCount_ += isNew;
  return &share->second;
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
  frame.stepsBefore = static_cast<uint32_t>(steps_.size());

  if (slice.type->category == Category::Step && !slice.continued) {
    steps_.push_back({std::string(slice.type->name) + '#' + std::to_string(slice.number)});
    steps_.back().start = slice.start;
    steps_.back().beginsTrace = steps_.size() == 1;
    if (settings_.keepStepShares && shareCount_ < kMostShares) stepsWithShares_ = steps_.size();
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
  if (end.attributes || !metricsInside_.empty()) passMetricsUp(stack, end, range);
  nodes_[frame.node].cpuSelf += duration - frame.childTime;
  if (Share* share = shareOf(range, slice, frame)) {
    share->count += end.cause != SliceEnd::Cause::Split;
    share->cpuTotal += duration;
    share->cpuSelf += duration - frame.childTime;
    if (slice.isBesideStep) {
      share->besideCount += end.cause != SliceEnd::Cause::Split;
      share->besideSelf += duration - frame.childTime;
    }
  }
  if (--frame.tally->openCount == 0) range.wall += end.time - frame.tally->openSince;
  if (!frames.empty()) {
    frames.back().childTime += duration;
    frames.back().gpuTotal += frame.gpuTotal;
    frames.back().memory.add(frame.memory);
  }

  if (end.cause == SliceEnd::Cause::Split) return;
  ++nodes_[frame.node].count;
  // Cuts come last.
  if (++range.count == 1 || end.cause != SliceEnd::Cause::Cut)
    range.durations.add(end.wholeDuration);
  if (range.category == Category::Step) {
    steps_[slice.step].duration = end.wholeDuration;
    steps_[slice.step].cut = end.cause == SliceEnd::Cause::Cut;
  }
}

void Profile::passMetricsUp(const SliceStack& stack, const SliceEnd& end, Range& range) {
  auto inside = metricsInside_.extract(stack.back().id);
  Metrics metrics = inside ? std::move(inside.mapped()) : Metrics();
  if (end.attributes) {
    addMetrics(metrics, end.attributes->metrics);
    for (const auto& [name, amount] : end.attributes->metrics) metricNames_.insert(name);
  }
  if (metrics.empty()) return;
  addMetrics(range.metrics, metrics);
  if (range.category == Category::Step) addMetrics(steps_[stack.back().step].metrics, metrics);
  if (stack.size() > 1) addMetrics(metricsInside_[stack[stack.size() - 2].id], metrics);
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

Profile::Work& Profile::workNamed(std::string_view name, GpuWork::Type type) {
  if (const auto found = workByName_.find(name); found != workByName_.end()) {
    return *found->second;
  }
  Work& row = work_.emplace_back();
  row.name = name;
  row.type = type;
  workByName_[row.name] = &row;
  return row;
}

void Profile::gpuWork(const SliceStack& launchStack, const GpuWork& work) {
  if (work.type == GpuWork::Type::Sync) return;
  const Nanos duration = work.end - work.start;
  Work& row = workNamed(work.name, work.type);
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
  const Frame& call = frames_[launch.thread->index].back();
  if (Share* share = shareOf(owner.tally->range, launch, call)) share->gpuSelf += duration;
  if (Share* share = shareOf(row, launch, call)) {
    share->gpuSelf += duration;
    ++share->count;
  }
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

void Profile::add(const Profile& later) {
  const auto firstStep = static_cast<uint32_t>(steps_.size());
  const bool takesShares = stepsWithShares_ == firstStep && shareCount_ < kMostShares;
  const auto addShares = [&](auto& row, const auto& more) {
    if (!takesShares) return;
    for (const auto& [step, share] : more.shares) row.shares[firstStep + step] = share;
    for (const auto& [step, share] : more.gapShares) row.gapShares[firstStep + step] = share;
  };
  if (takesShares) {
    stepsWithShares_ += later.stepsWithShares_;
    shareCount_ += later.shareCount_;
  }
  steps_.insert(steps_.end(), later.steps_.begin(), later.steps_.end());

  std::unordered_map<const Range*, const Tally*> ours;
  for (const Tally& theirs : later.tallies_) {
    const Range& more = theirs.range;
    Tally& tally = tallyNamed(more.name, more.category, more.categoryName, more.shapes);
    ours[&more] = &tally;
    addTotals(tally.range, more);
    addShares(tally.range, more);
  }
  std::vector<uint32_t> ourNodes{0};
  for (size_t i = 1; i < later.nodes_.size(); ++i) {
    const Node& more = later.nodes_[i];
    ourNodes.push_back(childNode(ourNodes[more.parent], *ours[more.range]));
    Node& node = nodes_[ourNodes.back()];
    node.count += more.count;
    node.cpuSelf += more.cpuSelf;
    node.gpuSelf += more.gpuSelf;
  }
  for (const Work& more : later.work_) {
    Work& row = workNamed(more.name, more.type);
    row.durations.add(more.durations);
    row.total += more.total;
    row.bytes += more.bytes;
    addShares(row, more);
  }

  for (const auto part : {&GpuTimeline::span, &GpuTimeline::idle, &GpuTimeline::compute,
                          &GpuTimeline::communication, &GpuTimeline::communicationOverlapped}) {
    gpuTimeline_.*part += later.gpuTimeline_.*part;
  }
  metricNames_.insert(later.metricNames_.begin(), later.metricNames_.end());
  hasHostMemory_ |= later.hasHostMemory_;
  hasGpuMemory_ |= later.hasGpuMemory_;
  for (const auto& [cause, count] : later.losses_.counts) losses_.add(cause, count);
  std::vector<std::string>& notes = losses_.notes;
  for (const std::string& note : later.losses_.notes) {
    if (std::find(notes.begin(), notes.end(), note) == notes.end()) notes.push_back(note);
  }
}

std::vector<const Profile::Range*> Profile::ranges() const {
  std::vector<const Range*> ranges;
  ranges.reserve(tallies_.size());
  for (const Tally& tally : tallies_) ranges.push_back(&tally.range);
  return ranges;
}

}  // namespace autoprof
