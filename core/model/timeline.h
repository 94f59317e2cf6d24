#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "model/events.h"
#include "model/gpu_join.h"
#include "model/range_types.h"

namespace autoprof {

/// Turns begins and ends, given in time order, into the stream that an EventSink expects.
///
/// It splits what does not nest, places each API call in the range that made it, and hands over the
/// call's GPU work there. That is the one place where GPU work is attributed.
class Timeline {
 public:
  /// The caller's name for an open range, unique on its thread. Not 0.
  using Key = uint64_t;

  struct Opening {
    const RangeType* type = nullptr;
    Key key = 0;
    int64_t number = 0;
    std::shared_ptr<const Shapes> shapes;
    const ApiCall* call = nullptr;
  };

  /// Live times are moved a few nanoseconds apart, for viewers. Those from a file stay exact.
  enum class Times : uint8_t { Spaced, Exact };

  /// One thread's row.
  class Row {
    friend class Timeline;
    struct Entry {
      Key key;
      Nanos wholeStart;
      uint32_t enclosingStep;  ///< on this thread
    };
    struct Suspended {
      Slice slice;
      Entry entry;
    };
    Thread thread_;
    SliceStack stack_;
    std::vector<Entry> entries_;               ///< beside the stack
    std::map<size_t, Attributes> attributes_;  ///< by place in the stack
    std::map<Key, Suspended> awaitingResume_;
    Nanos latest_ = std::numeric_limits<Nanos>::min();
    const ApiCall* openCall_ = nullptr;

   public:
    bool hasOpenRanges() const { return !stack_.empty(); }
  };

  /// Begins the trace. The records must outlive the timeline.
  Timeline(EventSink& sink, const TraceInfo& info, const GpuRecords& gpu,
           Times times = Times::Spaced);

  /// Hands each over inside the range that was open at its time. They must outlive the timeline.
  void interleave(const std::vector<MemoryEvent>& events);

  RangeTypes& types() { return types_; }
  Row& row(uint32_t threadId);

  void open(Row& row, const Opening& range, Nanos time);
  /// Opens a range around those open ones that will end before it does, by splitting them now.
  void openAround(Row& row, const Opening& range, const std::vector<Key>& endingSooner, Nanos time);
  /// Splits what is still open inside it. An unknown key is ignored.
  void close(Row& row, Key key, Nanos time, SliceEnd::Cause cause = SliceEnd::Cause::Finished);
  /// Opens the next piece of a range that was closed as split.
  void resume(Row& row, Key key, Nanos time);

  /// For a caller that opens API calls as ranges, in place of giving records: the work of the call
  /// that is open on the row, and that of no call.
  void gpuWork(const Row& row, const GpuWork& work) { sink_.gpuWork(row.stack_, work); }
  void gpuWorkWithoutLaunch(const GpuWork& work) { sink_.gpuWork({}, work); }
  /// In place of `interleave`.
  void memory(const MemoryEvent& event);

  /// For a range of no one thread: it goes on the first free one of the rows with this title.
  Row& spareRow(Nanos time, std::string_view title = "NVTX start/end");

  /// These two concern the row's innermost range. What cannot be kept is counted.
  void setArgument(Row& row, std::string_view name, ArgumentValue value);
  void addMetric(Row& row, std::string_view name, double amount);

  /// A flow joins its id's latest begin to the next end, if both lie in ranges.
  void beginFlow(Row& row, uint64_t id, Nanos time);
  void endFlow(Row& row, uint64_t id, Nanos time);

  void mark(Row& row, const Mark& mark);
  void counter(std::string_view name, double value, Nanos time);

  /// Cuts what is still open and ends the trace.
  void finish(Losses losses, const std::function<std::string(uint32_t)>& threadName);

 private:
  /// The begin or the end of an API call.
  struct CallEdge {
    Nanos time;
    uint32_t launch;
    bool isEnd;
  };
  using Suspended = Row::Suspended;

  Attributes* innermostAttributes(Row& row);
  std::optional<Flow::End> placeFlowEnd(Row& row, Nanos time);
  void reach(Row& row, Nanos time);
  void passOtherEvents(Nanos time);
  void passCallEdges(Nanos time);
  void beginCall(Row& row, const GpuJoin::Launch& launch);
  void endCall(Row& row, Nanos latest);
  void push(Row& row, const Opening& range, Nanos time);
  void pop(Row& row, Nanos time, SliceEnd::Cause cause);
  std::vector<Suspended> suspendFrom(Row& row, size_t depth, Nanos time);
  void resume(Row& row, const std::vector<Suspended>& suspended, Nanos time);

  EventSink& sink_;
  const GpuRecords& gpu_;
  GpuJoin join_;
  Nanos end_;
  Nanos smallestGap_;
  RangeTypes types_;
  std::deque<Row> rows_;
  std::unordered_map<uint32_t, Row*> rowsByThread_;
  std::map<std::string_view, std::vector<Row*>> spareRows_;  ///< by title
  uint32_t spareRowCount_ = 0;
  std::vector<CallEdge> callEdges_;  ///< latest first
  const MemoryEvent* nextMemoryEvent_ = nullptr;
  const MemoryEvent* endOfMemoryEvents_ = nullptr;
  std::vector<uint32_t> openSteps_;
  uint32_t stepCount_ = 0;
  uint64_t sliceCount_ = 0;
  std::set<std::string, std::less<>> metricNames_;
  std::unordered_map<uint64_t, Flow::End> openFlows_;
  uint64_t flowCount_ = 0;
  Losses losses_;
};

}  // namespace autoprof
