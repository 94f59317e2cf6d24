#include "read/playback.h"

#include <algorithm>
#include <map>
#include <queue>
#include <stdexcept>
#include <tuple>
#include <unordered_map>

#include "model/timeline.h"
#include "read/correlation.h"
#include "read/step_survey.h"
#include "support/format.h"

namespace autoprof {
namespace {

using Key = Timeline::Key;

constexpr size_t kDeepestNesting = 1'000'000;
// Each crossing splits a range, so N ranges that all cross would make N * N pieces.
constexpr uint64_t kCrossingsAllowed = 1'000'000;
constexpr uint64_t kCrossingsPerRange = 4;

/// Of two ranges with the same times, that of the lower level is around the other.
int levelOf(const RangeType& type) {
  switch (type.category) {
    case Category::Step:
      return 0;
    case Category::Annotation:
      return 1;
    case Category::Range:
      return type.foreignCategory.empty() ? 3 : 2;
    case Category::CudaRuntime:
      return 4;
    case Category::CudaDriver:
      break;
  }
  return 5;
}

class StoredWorkList final : public GpuWorkList {
 public:
  StoredWorkList(const StoredTrace& trace, Nanos base) : trace_(trace), base_(base) {}

  size_t size() const override { return trace_.work.size(); }
  int64_t correlationAt(size_t index) const override { return trace_.work[index].correlation; }
  Nanos startAt(size_t index) const override { return base_ + trace_.work[index].start; }
  GpuWork at(size_t index) const override {
    const StoredWork& stored = trace_.work[index];
    GpuWork work = trace_.workDetails[stored.details];
    work.start = base_ + stored.start;
    work.end = base_ + stored.end;
    work.correlation = stored.correlation;
    return work;
  }

 private:
  const StoredTrace& trace_;
  Nanos base_;
};

class Playback {
 public:
  Playback(StoredTrace& trace, const TraceInfo& info, Nanos base, EventSink& sink)
      : trace_(trace),
        base_(base),
        work_(trace, base),
        timeline_(sink, info, work_, Timeline::Times::Exact),
        threads_(trace.threads.size()),
        crossingsLeft_(kCrossingsAllowed + kCrossingsPerRange * trace.ranges.size()) {
    for (const TracingOverhead& overhead : trace.overheads) {
      const Nanos start = base + overhead.start;
      if (start < info.start || start > info.end) continue;
      sink.overhead({overhead.name, start, base + overhead.end});
    }
  }

  void run() {
    sort();
    linkPieces();
    Key key = 0;
    for (const StoredRange& range : trace_.ranges) {
      passMomentsBefore(range.start);
      closeUpTo(range.start);
      open(range, ++key);
    }
    passMomentsBefore(INT64_MAX);
    closeUpTo(INT64_MAX);

    std::unordered_map<uint32_t, std::string> names;
    for (const Thread& thread : trace_.threads) names[thread.id] = thread.name;
    timeline_.finish(trace_.losses, [&](uint32_t id) { return names[id]; });
  }

 private:
  struct Open {
    Nanos end;
    Key key;    ///< the same for all pieces of a range
    Key order;  ///< in which it was opened
    const StoredRange* range;

    /// The heap's top ends first, or at equal times began last.
    bool operator<(const Open& other) const {
      return std::tie(other.end, order) < std::tie(end, other.order);
    }
  };
  struct ThreadState {
    Timeline::Row* row = nullptr;
    std::vector<Open> stack;
    std::vector<uint64_t> flowsToNextRange;
  };

  /// Passes the instants, samples, thread states and arrows.
  void passMomentsBefore(Nanos end) {
    for (;;) {
      const Nanos instant = trace_.instants.empty() ? INT64_MAX : trace_.instants.front().time;
      const Nanos sample = trace_.samples.empty() ? INT64_MAX : trace_.samples.front().time;
      const Nanos interval =
          trace_.intervals.empty() ? INT64_MAX : trace_.intervals.front().interval.start;
      const Nanos flow = trace_.flowPoints.empty() ? INT64_MAX : trace_.flowPoints.front().time;
      const Nanos time = std::min({instant, sample, interval, flow});
      if (time >= end) return;
      // At equal times, it is inside both the ranges that begin and those that end.
      closeUpTo(time - 1);
      if (time == interval) {
        passFirst(trace_.intervals);
      } else if (time == sample) {
        passFirst(trace_.samples);
      } else if (time == flow) {
        passFirst(trace_.flowPoints);
      } else {
        passFirst(trace_.instants);
      }
    }
  }

  template <class Moment>
  void passFirst(std::deque<Moment>& moments) {
    pass(moments.front());
    moments.pop_front();
  }

  void sort() {
    std::stable_sort(trace_.samples.begin(), trace_.samples.end(),
                     [](const auto& a, const auto& b) { return a.time < b.time; });
    std::stable_sort(
        trace_.intervals.begin(), trace_.intervals.end(),
        [](const auto& a, const auto& b) { return a.interval.start < b.interval.start; });
    std::stable_sort(trace_.flowPoints.begin(), trace_.flowPoints.end(),
                     [](const auto& a, const auto& b) {
                       return std::tie(a.time, a.kind) < std::tie(b.time, b.kind);
                     });
    const RangeTypes& types = trace_.types;
    std::sort(trace_.ranges.begin(), trace_.ranges.end(), [&](const auto& a, const auto& b) {
      if (a.start != b.start) return a.start < b.start;
      if (a.end != b.end) return a.end > b.end;
      return std::pair(levelOf(types[a.type]), a.order) <
             std::pair(levelOf(types[b.type]), b.order);
    });
    std::sort(trace_.instants.begin(), trace_.instants.end(), [](const auto& a, const auto& b) {
      return std::tie(a.time, a.order) < std::tie(b.time, b.order);
    });
  }

  /// Finds the piece that each continued one follows. A piece whose next is missing, as it may be
  /// from a damaged file, ends its range.
  void linkPieces() {
    using Place = std::tuple<uint32_t, uint32_t, Nanos>;  // thread, type and end
    std::map<Place, std::pair<StoredRange*, Key>> waiting;
    Key order = 0;
    for (StoredRange& range : trace_.ranges) {
      Key key = ++order;
      if (range.flags & StoredRange::kContinued) {
        const auto after = waiting.upper_bound({range.thread + 0U, range.type, range.start});
        const auto before = after == waiting.begin() ? waiting.end() : std::prev(after);
        if (before != waiting.end() && before->second.first->thread == range.thread &&
            before->second.first->type == range.type) {
          before->second.first->flags |= StoredRange::kSplit;
          key = firstPieces_[order] = before->second.second;
          waiting.erase(before);
        }
      }
      if (range.flags & StoredRange::kSplit) {
        range.flags &= ~unsigned{StoredRange::kSplit};
        waiting[{range.thread + 0U, range.type, range.end}] = {&range, key};
      }
    }
  }

  ThreadState& stateOf(uint32_t index) {
    ThreadState& thread = threads_[index];
    if (!thread.row) thread.row = &timeline_.row(trace_.threads[index].id);
    return thread;
  }

  void open(const StoredRange& range, Key order) {
    ThreadState& thread = stateOf(range.thread);
    if (thread.stack.size() == kDeepestNesting) {
      throw std::length_error(format("ranges nested deeper than the limit of {}", kDeepestNesting));
    }
    const RangeType& type = trace_.types[range.type];
    const Nanos time = base_ + range.start;
    Open opened{range.end, order, order, &range};
    auto position = thread.stack.end();
    const auto firstPiece = range.flags ? firstPieces_.find(order) : firstPieces_.end();
    if (firstPiece != firstPieces_.end()) {
      opened.key = firstPiece->second;
      timeline_.resume(*thread.row, opened.key, time);
    } else {
      // PyTorch begins an annotation inside one Python call and ends it inside another. Those calls
      // are then split, rather than the annotation.
      std::vector<Key> endingSooner;
      if (levelOf(type) <= 1) {
        while (position != thread.stack.begin() && position[-1].end < range.end) {
          endingSooner = {(--position)->key};
        }
        countCrossings(thread.stack.end() - position);
      }
      const Timeline::Opening opening{&type, order, range.number,
                                      trace_.shapes.unpack(range.shapes)};
      if (endingSooner.empty()) {
        timeline_.open(*thread.row, opening, time);
      } else {
        timeline_.openAround(*thread.row, opening, endingSooner, time);
      }
    }
    thread.stack.insert(position, opened);
    closings_.push(opened);
    for (const uint64_t id : thread.flowsToNextRange) timeline_.endFlow(*thread.row, id, time);
    thread.flowsToNextRange.clear();
  }

  void closeUpTo(Nanos time) {
    for (; !closings_.empty() && closings_.top().end <= time; closings_.pop()) {
      const Open& closing = closings_.top();
      ThreadState& thread = threads_[closing.range->thread];
      const auto position =
          std::find_if(thread.stack.rbegin(), thread.stack.rend(),
                       [&](const Open& open) { return open.order == closing.order; });
      countCrossings(position - thread.stack.rbegin());
      thread.stack.erase(std::next(position).base());
      SliceEnd::Cause cause = SliceEnd::Cause::Finished;
      if (closing.range->flags & StoredRange::kCut) cause = SliceEnd::Cause::Cut;
      if (closing.range->flags & StoredRange::kSplit) cause = SliceEnd::Cause::Split;
      addAttributes(*thread.row, closing);
      if (trace_.stepsAdoptWork && trace_.types[closing.range->type].category == Category::Step)
        timeline_.adoptWork(*thread.row, base_ + closing.end);
      const auto usage = trace_.usages.find(closing.range->order);
      timeline_.setUsage(usage == trace_.usages.end() ? nullptr : &usage->second);
      timeline_.close(*thread.row, closing.key, base_ + closing.end, cause);
    }
  }

  /// As it closes, a range is the innermost, unless another tool's ranges cross it.
  void addAttributes(Timeline::Row& row, const Open& closing) {
    const auto found = trace_.attributes.find(closing.range->order);
    if (found == trace_.attributes.end()) return;
    for (const auto& [name, value] : found->second.arguments)
      timeline_.setArgument(row, name, value);
    for (const auto& [name, amount] : found->second.metrics) timeline_.addMetric(row, name, amount);
  }

  void countCrossings(uint64_t count) {
    if (count > crossingsLeft_) {
      throw std::length_error(
          format("ranges on one thread that overlap without nesting more often than the limit of "
                 "{} and {} for each range",
                 kCrossingsAllowed, kCrossingsPerRange));
    }
    crossingsLeft_ -= count;
  }

  void pass(const StoredSample& sample) {
    const auto stack = trace_.codeStacks.find(sample.stack);
    if (stack == trace_.codeStacks.end()) {
      trace_.losses.add("events_unreadable");
      return;
    }
    timeline_.sample(*stateOf(sample.thread).row,
                     {base_ + sample.time, sample.weight, &stack->second});
  }

  void pass(const StoredInterval& stored) {
    const auto& [start, end, state] = stored.interval;
    timeline_.threadState(*stateOf(stored.thread).row, {base_ + start, base_ + end, state});
  }

  void pass(const StoredFlowPoint& point) {
    using Kind = StoredFlowPoint::Kind;
    ThreadState& thread = threads_[point.thread];
    if (point.kind == Kind::EndAtNext &&
        (thread.stack.empty() || thread.stack.back().range->start != point.time)) {
      thread.flowsToNextRange.push_back(point.id);
      return;
    }
    // An arrow to a row without ranges, such as a stream's, must not make a thread of it.
    if (!thread.row) return;
    const Nanos time = base_ + point.time;
    if (point.kind != Kind::Begin) timeline_.endFlow(*thread.row, point.id, time);
    if (point.kind <= Kind::Step) timeline_.beginFlow(*thread.row, point.id, time);
  }

  void pass(const StoredInstant& instant) {
    const Nanos time = base_ + instant.time;
    if (instant.kind == StoredInstant::Kind::Mark) {
      timeline_.mark(*stateOf(instant.thread).row, {trace_.types[instant.type], time});
    } else if (instant.kind == StoredInstant::Kind::Counter) {
      timeline_.counter(trace_.types[instant.type].name, instant.value, time);
    } else {
      timeline_.memory(unpackMemory(instant, time));
    }
  }

  MemoryEvent unpackMemory(const StoredInstant& change, Nanos time) {
    auto& [allocated, reserved] = totals_[change.space];
    const bool isSegment = change.kind == StoredInstant::Kind::Segment;
    const int64_t bytes = isSegment ? change.reserved - reserved : change.bytes;
    // Traces from 2021 have no totals, which then count from the start of the trace.
    allocated = change.allocated != StoredInstant::kUnknown ? change.allocated : allocated + bytes;
    reserved = change.reserved != StoredInstant::kUnknown ? change.reserved : allocated;

    MemoryEvent event;
    event.threadId = event.block.threadId = trace_.threads[change.thread].id;
    event.block.address = change.address;
    event.block.size = std::abs(bytes);
    event.block.space = change.space;
    if (reserved > allocated) event.block.kind = MemoryBlock::Kind::Pooled;
    if (isSegment) event.block.kind = MemoryBlock::Kind::Segment;
    event.time = time;
    event.allocatedAfter = allocated;
    event.reservedAfter = reserved;
    event.isFree = bytes < 0;
    event.hasTotals = change.allocated != StoredInstant::kUnknown;
    return event;
  }

  StoredTrace& trace_;
  Nanos base_;
  StoredWorkList work_;
  Timeline timeline_;
  std::vector<ThreadState> threads_;
  std::priority_queue<Open> closings_;
  std::unordered_map<Key, Key> firstPieces_;
  std::map<Space, std::pair<int64_t, int64_t>> totals_;  ///< allocated and reserved
  uint64_t crossingsLeft_;
};

}  // namespace

void playBack(StoredTrace& trace, TraceInfo info, Nanos base, EventSink& sink) {
  separateReusedCorrelations(trace);
  surveySteps(trace, base, info);
  Playback(trace, info, base, sink).run();
}

}  // namespace autoprof
