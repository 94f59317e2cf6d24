#include "report/gpu_rates.h"

#include <algorithm>

#include "model/coverage.h"

namespace autoprof {
namespace {

/// Libraries may spread one call over several streams.
Nanos coveredBy(std::vector<std::pair<Nanos, Nanos>>& intervals) {
  std::sort(intervals.begin(), intervals.end());
  Coverage coverage;
  for (const auto& [start, end] : intervals) coverage.add(start, end);
  return coverage.covered();
}

}  // namespace

void GpuRates::add(const GpuRates& later) {
  for (const auto& [shape, times] : later.operators) {
    OperatorTimes& sum = operators[shape];
    sum.count += times.count;
    sum.total += times.total;
  }
  for (const auto& [collective, times] : later.collectives) collectives[collective].add(times);
  traceHasMetrics |= later.traceHasMetrics;
}

void GpuRatesCollector::beginTrace(const TraceInfo& info) {
  for (const Device& device : info.devices) {
    devices_.emplace(device.id, device);
    areDevicesAlike_ &= device.name == info.devices.front().name;
  }
  SinkGroup::beginTrace(info);
}

void GpuRatesCollector::beginSlice(const SliceStack& stack) {
  SinkGroup::beginSlice(stack);
  const Slice& slice = stack.back();
  if (slice.thread->index >= open_.size()) open_.resize(slice.thread->index + 1);
  if (!slice.shapes || slice.continued) return;
  if (slice.type->index >= operators_.size()) operators_.resize(slice.type->index + 1);
  std::optional<const Operator*>& known = operators_[slice.type->index];
  if (!known) known = operatorNamed(slice.type->name);
  const Operator* op = *known;
  if (!op) return;

  // A copy that a product makes of its operands is part of the product's time.
  std::vector<OpenCall>& open = open_[slice.thread->index];
  const bool isInProduct =
      !open.empty() && open.back().op->multiplies() && !open.back().hasCountedInner;
  if (isInProduct && !op->multiplies()) return;
  std::optional<OperatorCost> cost = op->costOf(*slice.shapes);
  if (cost && isSummable(cost->flops) && isSummable(cost->bytes))
    open.push_back({slice.id, op, std::move(*cost)});
}

void GpuRatesCollector::gpuWork(const SliceStack& launchStack, const GpuWork& work) {
  SinkGroup::gpuWork(launchStack, work);
  if (launchStack.empty() || work.type == GpuWork::Type::Sync) return;
  std::vector<OpenCall>& open = open_[launchStack.back().thread->index];
  if (open.empty()) return;
  OpenCall& call = open.back();
  call.work.emplace_back(work.start, work.end);
  std::optional<GpuWork>& longest = call.longestKernel;
  if (work.type == GpuWork::Type::Kernel &&
      (!longest || work.end - work.start > longest->end - longest->start)) {
    longest = work;
  }
}

void GpuRatesCollector::endSlice(const SliceStack& stack, const SliceEnd& end) {
  const bool hasMetrics = end.attributes && !end.attributes->metrics.empty();
  rates_.traceHasMetrics |= hasMetrics;
  const Slice& slice = stack.back();
  std::vector<OpenCall>& open = open_[slice.thread->index];
  if (open.empty() || open.back().id != slice.id) {
    SinkGroup::endSlice(stack, end);
    return;
  }
  OpenCall call = std::move(open.back());
  open.pop_back();
  // A call that is not whole may have launched only some of its kernels.
  const bool counts = !call.hasCountedInner && end.cause == SliceEnd::Cause::Finished;
  Attributes attributes = end.attributes ? *end.attributes : Attributes();
  Metrics metrics = counts ? count(slice.type->name, call) : Metrics();
  if (!open.empty()) open.back().hasCountedInner |= call.hasCountedInner || call.longestKernel;
  attributes.metrics.merge(metrics);
  SliceEnd withMetrics = end;
  withMetrics.attributes = &attributes;
  SinkGroup::endSlice(stack, withMetrics);
}

const Device* GpuRatesCollector::deviceWithId(uint32_t id) const {
  if (const auto found = devices_.find(id); found != devices_.end()) return &found->second;
  // ROCm's kernels may number the devices differently from the trace's list of them.
  return areDevicesAlike_ && !devices_.empty() ? &devices_.begin()->second : nullptr;
}

Peaks GpuRatesCollector::peaksFor(const Device* device, std::string_view precision) {
  if (!device) return {};
  const auto [known, isNew] = peaks_.try_emplace({device, precision});
  if (isNew) known->second = peaksOf(*device, precision);
  return known->second;
}

Metrics GpuRatesCollector::count(std::string_view name, OpenCall& call) {
  // Without a kernel it ran on the host, or was only captured into a graph.
  if (!call.longestKernel) return {};
  const Device* device = deviceWithId(call.longestKernel->device);
  OperatorCost& cost = call.cost;
  const std::string_view precision = cost.flops > 0 && cost.elementType == "fp32"
                                         ? precisionOfFloatKernel(device, call.longestKernel->name)
                                         : cost.elementType;
  OperatorTimes& times = rates_.operators[{
      std::string(name), std::move(cost.operands), precision.empty() ? cost.elementType : precision,
      call.op->kernelClass, cost.flops, cost.bytes, peaksFor(device, precision)}];
  ++times.count;
  times.total += coveredBy(call.work);

  Metrics metrics;
  if (cost.flops > 0) metrics["flops"] = cost.flops;
  if (cost.bytes > 0) metrics["bytes"] = cost.bytes;
  return metrics;
}

}  // namespace autoprof
