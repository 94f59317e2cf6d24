#pragma once

#include <cstdlib>
#include <vector>

#include "model/events.h"

namespace autoprof {

/// Aborts if the stream breaks a promise that sinks rely on.
class CheckingSink final : public EventSink {
 public:
  void beginTrace(const TraceInfo& info) override { require(info.start <= info.end); }
  void beginSlice(const SliceStack& stack) override {
    Row& row = rowOf(stack);
    require(++row.depth == stack.size() && stack.back().start >= row.latest);
    row.latest = stack.back().start;
  }
  void endSlice(const SliceStack& stack, const SliceEnd& end) override {
    Row& row = rowOf(stack);
    require(row.depth-- == stack.size() && end.time >= row.latest);
    require(end.wholeDuration >= end.time - stack.back().start);
    row.latest = end.time;
  }
  void gpuWork(const SliceStack& launchStack, const GpuWork& work) override {
    require(work.start <= work.end);
    require(launchStack.empty() || rowOf(launchStack).depth == launchStack.size());
  }
  void endTrace(const std::vector<const Thread*>& threads, const Losses& /*losses*/) override {
    require(rows_.size() <= threads.size());
    for (const Row& row : rows_) require(row.depth == 0);
  }

 private:
  struct Row {
    size_t depth = 0;
    Nanos latest = INT64_MIN;
  };

  static void require(bool holds) {
    if (!holds) std::abort();
  }
  Row& rowOf(const SliceStack& stack) {
    const uint32_t index = stack.back().thread->index;
    if (index >= rows_.size()) rows_.resize(index + 1);
    return rows_[index];
  }

  std::vector<Row> rows_;
};

}  // namespace autoprof
