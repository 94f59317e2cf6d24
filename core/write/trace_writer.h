#pragma once

#include <string>
#include <vector>

#include "model/events.h"
#include "write/gpu_rows.h"
#include "write/json_output.h"

namespace autoprof {

/// Writes PyTorch's dialect of the Chrome trace format. GPU work must stay valid until endTrace
/// returns, as it does in a Timeline's records.
class TraceWriter final : public EventSink {
 public:
  static constexpr int kFormatVersion = 1;

  explicit TraceWriter(ByteWriter output) : out_(std::move(output)) {}

  void beginTrace(const TraceInfo& info) override;
  void beginSlice(const SliceStack& /*stack*/) override {}
  void endSlice(const SliceStack& stack, const SliceEnd& end) override;
  void gpuWork(const SliceStack& launchStack, const GpuWork& work) override;
  void memory(const Thread& thread, const SliceStack& stack, const MemoryEvent& event) override;
  void mark(const Thread& thread, const Mark& mark) override;
  void flow(const Flow& flow) override;
  void counter(std::string_view name, double value, Nanos time) override;
  void overhead(const TracingOverhead& overhead) override;
  void endTrace(const std::vector<const Thread*>& threads, const Losses& losses) override;

 private:
  /// The text around an event's numbers, made once for each type and thread.
  struct TypeText {
    std::string head;
    std::string arguments;
    bool hasId = false;
  };
  struct ThreadText {
    std::string place;
    uint64_t launchingSlice = 0;
  };

  TypeText& makeText(const RangeType& type);
  TypeText& textOf(const RangeType& type);
  ThreadText& textOf(const Thread& thread);
  void writeCallArguments(const SliceStack& stack);
  void writeShapes(const Shapes& parameters);
  void writeDevices();
  void writeAutoprofObject(const Losses& losses);

  JsonOutput out_;
  TraceInfo info_;
  Nanos base_ = 0;
  std::vector<TypeText> types_;
  std::vector<ThreadText> threads_;
  std::vector<TracingOverhead> overheads_;
  GpuRows gpuRows_;
};

}  // namespace autoprof
