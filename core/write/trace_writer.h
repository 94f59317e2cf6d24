#pragma once

#include <string>
#include <vector>

#include "model/events.h"
#include "write/cpu_events.h"
#include "write/gpu_rows.h"
#include "write/json_output.h"

namespace autoprof {

/// Writes PyTorch's dialect of the Chrome trace format.
class TraceWriter final : public EventSink {
 public:
  static constexpr int kFormatVersion = 1;

  explicit TraceWriter(ByteWriter output) : out_(std::move(output)) {}
  /// Writes only the events, each after a comma, for a file that holds several traces. Whoever
  /// writes that file names its processes.
  TraceWriter(ByteWriter output, Placement shared)
      : out_(std::move(output)), placement_(std::move(shared)) {}

  void beginTrace(const TraceInfo& info) override;
  void beginSlice(const SliceStack& /*stack*/) override {}
  void endSlice(const SliceStack& stack, const SliceEnd& end) override;
  void gpuWork(const SliceStack& launchStack, const GpuWork& work) override;
  void gpuWorkInOrder(const GpuWork& work) override { gpuRows_.gpuWorkInOrder(work); }
  void memory(const Thread& thread, const SliceStack& stack, const MemoryEvent& event) override;
  void sample(const Thread& thread, const SliceStack& stack, const Sample& sample) override;
  void threadState(const Thread& thread, const SliceStack& stack,
                   const ThreadInterval& interval) override;
  void mark(const Thread& thread, const Mark& mark) override;
  void flow(const Flow& flow) override;
  void counter(std::string_view name, double value, Nanos time) override;
  void overhead(const TracingOverhead& overhead) override;
  void endTrace(const std::vector<const Thread*>& threads, const Losses& losses) override;

 private:
  /// The text around an event's numbers, made once for each type and thread.
  struct TypeText {
    std::string headAndPlace;
    const Thread* lastThread = nullptr;  ///< whose place that is
    std::string arguments;
    bool hasId = false;
    bool isNode = false;
    std::string head;
  };
  struct ThreadText {
    std::string place;
    uint64_t launchingSlice = 0;
  };

  /// Most slices have only their times to add to the text of their type and thread. They are
  /// written in batches, as text for each would push the other sinks' tables out of the cache.
  struct PlainSlice {
    const RangeType* type;
    const Thread* thread;
    uint64_t id;
    Nanos start;
    Nanos end;
  };

  void writePlainSlices();
  TypeText& makeText(const RangeType& type);
  ThreadText& makeText(const Thread& thread);
  TypeText& textOf(const RangeType& type);
  ThreadText& textOf(const Thread& thread);
  void writeSlice(const SliceStack& stack, const SliceEnd& end, const TypeText& type,
                  const ThreadText& thread);
  void writeCallArguments(const SliceStack& stack);
  void writeShapes(const Shapes& parameters);
  void writeSequence(const Slice& slice, const TypeText& type, const Attributes* attributes);
  void writeBackwardLink(const Flow& flow);
  void writeDevices();
  void writeAutoprofObject(const Losses& losses);

  JsonOutput out_;
  TraceInfo info_;
  Placement placement_;
  std::vector<TypeText> types_;
  std::vector<ThreadText> threads_;
  std::vector<PlainSlice> plainSlices_ = std::vector<PlainSlice>(1024);
  size_t plainCount_ = 0;
  std::vector<TracingOverhead> overheads_;
  GpuRows gpuRows_{out_, info_, placement_};
  CpuEvents cpuEvents_{out_, placement_};
};

}  // namespace autoprof
