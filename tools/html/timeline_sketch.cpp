#include "html/timeline_sketch.h"

#include <algorithm>

#include "support/format.h"

namespace autoprof {

void TimelineSketch::beginTrace(const TraceInfo& /*info*/) {
  namesByType_.clear();
  stepStarts_.clear();
}

TimelineSketch::Track* TimelineSketch::trackFor(TrackKey key) {
  if (const auto known = tracks_.find(key); known != tracks_.end()) return &known->second;
  // A crowd of threads must leave room for the GPUs.
  if (tracks_.size() >= (key.first == kHost ? kMostTracks / 2 : kMostTracks)) return nullptr;
  Track& track = tracks_[key];
  track.isGpu = key.first != kHost;
  if (track.isGpu) track.name = format("GPU {}, stream {}", key.first, key.second);
  return &track;
}

/// A joined box stays short, so that it still shows when its slices ran.
bool TimelineSketch::joins(Box& last, const Box& next) const {
  const auto isShort = [&](const Box& box) {
    return box.count > 1 || box.end - box.start < resolution_;
  };
  if (!isShort(last) || !isShort(next) || next.start < last.start ||
      next.start - last.end >= resolution_ || next.end - last.start > 4 * resolution_) {
    return false;
  }
  last.end = std::max(last.end, next.end);
  last.count += next.count;
  if (last.name.data() != next.name.data()) last.name = {};
  return true;
}

void TimelineSketch::add(Track* track, size_t depth, const Box& box) {
  if (!track || depth >= kDeepestLane) {
    ++slicesLeftOut_;
    return;
  }
  if (depth >= track->lanes.size()) track->lanes.resize(depth + 1);
  Lane& lane = track->lanes[depth];
  if (!lane.empty() && joins(lane.back(), box)) return;
  lane.push_back(box);
  if (++boxCount_ > 2 * std::max(mostBoxes_, kMostTracks * kDeepestLane)) thinTo(mostBoxes_);
}

void TimelineSketch::thinTo(size_t boxes) {
  constexpr Nanos kCoarsest = Nanos{1} << 56U;
  std::vector<Lane*> lanes;
  for (auto& [key, track] : tracks_) {
    for (Lane& lane : track.lanes) {
      if (!lane.empty()) lanes.push_back(&lane);
      if (!track.isGpu) continue;
      std::stable_sort(lane.begin(), lane.end(),
                       [](const Box& a, const Box& b) { return a.start < b.start; });
    }
  }
  while (boxCount_ > boxes + lanes.size() && resolution_ < kCoarsest) {
    resolution_ += std::max<Nanos>(resolution_ / 2, 16);
    for (Lane* lane : lanes) {
      auto last = lane->begin();
      for (auto next = last + 1; next != lane->end(); ++next) {
        if (!joins(*last, *next)) *++last = *next;
      }
      boxCount_ -= static_cast<size_t>(lane->end() - last - 1);
      lane->erase(last + 1, lane->end());
    }
  }
}

void TimelineSketch::beginSlice(const SliceStack& stack) {
  const Slice& slice = stack.back();
  if (slice.type->category == Category::Step && !slice.continued) {
    stepStarts_.push_back(slice.start);
  }
}

void TimelineSketch::endSlice(const SliceStack& stack, const SliceEnd& end) {
  const Slice& slice = stack.back();
  const RangeType& type = *slice.type;
  if (type.index >= namesByType_.size()) namesByType_.resize(type.index + 1);
  std::string_view& name = namesByType_[type.index];
  Track* track = trackFor({kHost, slice.thread->id});
  if (type.category == Category::Step) {
    name = names_.keep(format("{}#{}", type.name, slice.number));
    if (track) track->hasSteps = true;
  } else if (name.empty()) {
    name = names_.keep(type.name);
  }
  add(track, stack.size() - 1, {slice.start, end.time, name});
}

void TimelineSketch::gpuWork(const SliceStack& launchStack, const GpuWork& work) {
  if (work.type == GpuWork::Type::Sync) return;
  add(trackFor({work.device, work.stream}), 0, {work.start, work.end, names_.keep(work.name)});
  if (launchStack.empty() || launchStack.back().step >= stepStarts_.size()) return;
  Nanos& last = endsOfWork_[stepStarts_[launchStack.back().step]];
  last = std::max(last, work.end);
}

void TimelineSketch::endTrace(const std::vector<const Thread*>& threads, const Losses& /*losses*/) {
  for (const Thread* thread : threads) {
    const auto track = tracks_.find({kHost, thread->id});
    if (track == tracks_.end()) continue;
    track->second.name = thread->name.empty() ? format("thread {}", thread->id) : thread->name;
  }
}

std::vector<const TimelineSketch::Track*> TimelineSketch::tracks() const {
  std::vector<const Track*> tracks;
  tracks.reserve(tracks_.size());
  for (const auto& [key, track] : tracks_) tracks.push_back(&track);
  std::stable_partition(tracks.begin(), tracks.end(),
                        [](const Track* track) { return track->hasSteps; });
  std::stable_partition(tracks.begin(), tracks.end(),
                        [](const Track* track) { return track->isGpu; });
  return tracks;
}

Nanos TimelineSketch::endOfWork(Nanos stepStart) const {
  const auto found = endsOfWork_.find(stepStart);
  return found == endsOfWork_.end() ? 0 : found->second;
}

}  // namespace autoprof
