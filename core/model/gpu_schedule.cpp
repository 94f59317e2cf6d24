#include "model/gpu_schedule.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

namespace autoprof {
namespace {

void cover(std::vector<GpuSchedule::Stretch>& busy, const PathHistory::Work& work) {
  const Nanos start = busy.empty() ? work.start : std::max(work.start, busy.back().end);
  if (start < work.end) busy.push_back({start, work.end, &work});
}

}  // namespace

GpuSchedule::GpuSchedule(const PathHistory& history) : history_(history) {
  std::unordered_map<uint64_t, const Work*> latestOnStream;
  byEnd_.reserve(history.work.size());
  earlierOnStream_.reserve(history.work.size());
  for (BusyTimes* times : {&anyWork_, &compute_}) times->stretches.reserve(history.work.size());
  for (const Work& work : history.work) {
    byEnd_.push_back(&work);
    earlierOnStream_.push_back(std::exchange(latestOnStream[work.stream], &work));
    cover(anyWork_.stretches, work);
    if (isGpuCompute(work.cause)) cover(compute_.stretches, work);
  }
  std::stable_sort(byEnd_.begin(), byEnd_.end(),
                   [](const Work* a, const Work* b) { return a->end < b->end; });
}

const GpuSchedule::Work* GpuSchedule::lastToEnd(Nanos endsBy, Nanos startsBefore) const {
  constexpr int kMostTried = 64;
  auto after = std::upper_bound(byEnd_.begin(), byEnd_.end(), endsBy,
                                [](Nanos time, const Work* work) { return time < work->end; });
  for (int tried = 0; after != byEnd_.begin() && tried < kMostTried; ++tried) {
    if ((*--after)->start < startsBefore) return *after;
  }
  return nullptr;
}

/// Traces seldom say which event a stream waited for, so that is told from the times: queued work
/// begins as soon as the last thing that it waits for has ended.
const GpuSchedule::Work* GpuSchedule::awaitedBy(const Work& work) const {
  const Work* earlier = earlierOnStream_[static_cast<size_t>(&work - history_.work.data())];
  if (earlier && earlier->end + kHandOver >= work.start) {
    return earlier->end > work.launch.time ? earlier : nullptr;
  }
  const Work* latest = lastToEnd(work.start, work.start);
  return latest && latest->end > work.launch.time + kHandOver ? latest : nullptr;
}

GpuSchedule::Stretch GpuSchedule::stretchBefore(BusyTimes& times, Nanos time) const {
  const std::vector<Stretch>& busy = times.stretches;
  while (times.next < busy.size() && busy[times.next].start < time) ++times.next;
  while (times.next > 0 && busy[times.next - 1].start >= time) --times.next;
  const auto next = busy.begin() + static_cast<ptrdiff_t>(times.next);
  if (next != busy.begin() && next[-1].end >= time) return next[-1];
  return {next == busy.begin() ? PathHistory::kLongAgo : next[-1].end,
          next == busy.end() ? history_.nextWorkStart : next->start, nullptr,
          next == busy.end() ? nullptr : next->work};
}

}  // namespace autoprof
