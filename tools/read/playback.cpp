#include "read/playback.h"

#include <algorithm>
#include <map>
#include <queue>
#include <stdexcept>
#include <tuple>
#include <unordered_map>

#include "model/timeline.h"
#include "support/format.h"

namespace autoprof {
namespace {

using Key = Timeline::Key;

constexpr size_t kDeepestStack = 1'000'000;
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

class Playback {
 public:
  Playback(StoredTrace& trace, const TraceInfo& info, Nanos base, EventSink& sink)
      : trace_(trace),
        base_(base),
        timeline_(sink, info, trace.gpu, Timeline::Times::Exact),
        lanes_(trace.threads.size()),
        isWorkLaunched_(trace.work.size()),
        crossingsLeft_(kCrossingsAllowed + kCrossingsPerRange * trace.ranges.size()) {}

  void run() {
    sort();
    linkPieces();
    auto instant = trace_.instants.cbegin();
    const auto passInstantsBefore = [&](Nanos time) {
      for (; instant != trace_.instants.cend() && instant->time < time; ++instant) {
        // At equal times, it is inside both the ranges that begin and those that end.
        closeUpTo(instant->time - 1);
        pass(*instant);
      }
    };
    Key key = 0;
    for (const StoredRange& range : trace_.ranges) {
      passInstantsBefore(range.start);
      closeUpTo(range.start);
      open(range, ++key);
    }
    passInstantsBefore(INT64_MAX);
    closeUpTo(INT64_MAX);
    passWorkWithoutLaunch();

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
  struct Lane {
    Timeline::Row* row = nullptr;
    std::vector<Open> stack;
    std::vector<size_t> heldWork;  ///< of calls inside `outerCall`
    Key outerCall = 0;
    Nanos outerCallEnd = 0;
  };

  void sort() {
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
    std::sort(trace_.work.begin(), trace_.work.end(), [](const auto& a, const auto& b) {
      return std::tie(a.correlation, a.start, a.end, a.details) <
             std::tie(b.correlation, b.start, b.end, b.details);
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

  Lane& laneOf(uint32_t thread) {
    Lane& lane = lanes_[thread];
    if (!lane.row) lane.row = &timeline_.row(trace_.threads[thread].id);
    return lane;
  }

  void open(const StoredRange& range, Key order) {
    Lane& lane = laneOf(range.thread);
    if (lane.stack.size() == kDeepestStack) {
      throw std::length_error(format("ranges nested deeper than the limit of {}", kDeepestStack));
    }
    const RangeType& type = trace_.types[range.type];
    const Nanos time = base_ + range.start;
    Open opened{range.end, order, order, &range};
    auto position = lane.stack.end();
    const auto firstPiece = range.flags ? firstPieces_.find(order) : firstPieces_.end();
    if (firstPiece != firstPieces_.end()) {
      opened.key = firstPiece->second;
      timeline_.resume(*lane.row, opened.key, time);
    } else {
      // PyTorch begins an annotation inside one Python call and ends it inside another. Those calls
      // are then split, rather than the annotation.
      std::vector<Key> endingSooner;
      if (levelOf(type) <= 1) {
        while (position != lane.stack.begin() && position[-1].end < range.end) {
          endingSooner = {(--position)->key};
        }
        countCrossings(lane.stack.end() - position);
      }
      const Timeline::Opening opening{&type, order, range.number,
                                      trace_.shapes.unpack(range.shapes)};
      if (endingSooner.empty()) {
        timeline_.open(*lane.row, opening, time);
      } else {
        timeline_.openAround(*lane.row, opening, endingSooner, time);
      }
    }
    lane.stack.insert(position, opened);
    closings_.push(opened);
    if (isApiCall(type.category)) launch(lane, opened);
  }

  /// As in the runtime, the outermost of nested calls gets the work of all.
  void launch(Lane& lane, const Open& call) {
    const int64_t correlation = call.range->number;
    const bool isInCall = lane.outerCall != 0;
    if (!isInCall || call.end > lane.outerCallEnd) {
      lane.outerCall = call.key;
      lane.outerCallEnd = call.end;
    }
    if (correlation == 0) return;
    size_t index =
        std::partition_point(trace_.work.begin(), trace_.work.end(),
                             [&](const auto& work) { return work.correlation < correlation; }) -
        trace_.work.begin();
    for (; index < trace_.work.size() && trace_.work[index].correlation == correlation &&
           !isWorkLaunched_[index];
         ++index) {
      isWorkLaunched_[index] = true;
      if (!isInCall) {
        timeline_.gpuWork(*lane.row, unpackWork(index));
      } else {
        lane.heldWork.push_back(index);
      }
    }
  }

  void closeUpTo(Nanos time) {
    for (; !closings_.empty() && closings_.top().end <= time; closings_.pop()) {
      const Open& closing = closings_.top();
      Lane& lane = lanes_[closing.range->thread];
      const auto position =
          std::find_if(lane.stack.rbegin(), lane.stack.rend(),
                       [&](const Open& open) { return open.order == closing.order; });
      countCrossings(position - lane.stack.rbegin());
      lane.stack.erase(std::next(position).base());
      if (lane.outerCall == closing.key) {
        for (const size_t index : lane.heldWork) timeline_.gpuWork(*lane.row, unpackWork(index));
        lane.heldWork.clear();
        lane.outerCall = 0;
      }
      SliceEnd::Cause cause = SliceEnd::Cause::Finished;
      if (closing.range->flags & StoredRange::kCut) cause = SliceEnd::Cause::Cut;
      if (closing.range->flags & StoredRange::kSplit) cause = SliceEnd::Cause::Split;
      addMetrics(*lane.row, closing);
      timeline_.close(*lane.row, closing.key, base_ + closing.end, cause);
    }
  }

  /// As it closes, a range is the innermost, unless another tool's ranges cross it.
  void addMetrics(Timeline::Row& row, const Open& closing) {
    const auto found = trace_.metrics.find(closing.range->order);
    if (found == trace_.metrics.end()) return;
    for (const auto& [name, amount] : found->second) timeline_.addMetric(row, name, amount);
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

  GpuWork unpackWork(size_t index) const {
    const StoredWork& stored = trace_.work[index];
    GpuWork work = trace_.workDetails[stored.details];
    work.start = base_ + stored.start;
    work.end = base_ + stored.end;
    work.correlation = static_cast<uint32_t>(stored.correlation);
    return work;
  }

  void passWorkWithoutLaunch() {
    uint64_t count = 0;
    for (size_t index = 0; index < trace_.work.size(); ++index) {
      if (isWorkLaunched_[index]) continue;
      const GpuWork work = unpackWork(index);
      timeline_.gpuWorkWithoutLaunch(work);
      count += work.type != GpuWork::Type::Sync;
    }
    // One of our traces has this count already.
    if (count > 0) trace_.losses.counts["gpu_work_without_launch"] = count;
  }

  void pass(const StoredInstant& instant) {
    const Nanos time = base_ + instant.time;
    if (instant.kind == StoredInstant::Kind::Mark) {
      timeline_.mark(*laneOf(instant.thread).row, {trace_.types[instant.type], time});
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
    event.threadId = event.block.origin.threadId = trace_.threads[change.thread].id;
    event.block.address = change.address;
    event.block.size = std::abs(bytes);
    event.block.space = change.space;
    if (reserved > allocated) event.block.kind = MemoryBlock::Kind::Pooled;
    if (isSegment) event.block.kind = MemoryBlock::Kind::Segment;
    event.time = time;
    event.allocatedAfter = allocated;
    event.reservedAfter = reserved;
    event.isFree = bytes < 0;
    return event;
  }

  StoredTrace& trace_;
  Nanos base_;
  Timeline timeline_;
  std::vector<Lane> lanes_;
  std::priority_queue<Open> closings_;
  std::unordered_map<Key, Key> firstPieces_;
  std::vector<bool> isWorkLaunched_;
  std::map<Space, std::pair<int64_t, int64_t>> totals_;  ///< allocated and reserved
  uint64_t crossingsLeft_;
};

}  // namespace

void playBack(StoredTrace& trace, const TraceInfo& info, Nanos base, EventSink& sink) {
  Playback(trace, info, base, sink).run();
}

}  // namespace autoprof
