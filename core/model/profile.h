#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "model/distribution.h"
#include "model/events.h"
#include "model/intervals.h"

namespace autoprof {

/// The totals of one trace. Every table and report renders one of these.
class Profile final : public EventSink {
 public:
  struct Settings {
    bool groupByShape = false;
    bool keepCallTree = false;
    bool keepStepShares = false;
  };

  /// The part of a range's or a kernel's totals that belongs to one step.
  struct Share {
    uint64_t count = 0;
    Nanos cpuTotal = 0;
    Nanos cpuSelf = 0;
    Nanos gpuSelf = 0;
    /// The parts of `count` and `cpuSelf` that are of other threads than the step's.
    uint64_t besideCount = 0;
    Nanos besideSelf = 0;
  };
  /// By index in `steps()`. Empty without `keepStepShares`.
  using StepShares = std::map<uint32_t, Share>;
  /// Steps that begin when there are this many shares get none; see `stepsWithShares`.
  static constexpr size_t kMostShares = 1'000'000;

  /// Bytes allocated less bytes freed.
  struct NetBytes {
    int64_t host = 0;
    int64_t gpu = 0;

    void add(const NetBytes& more) {
      host += more.host;
      gpu += more.gpu;
    }
  };

  /// All calls of one name. One that is nested in another of the name counts again in the totals.
  struct Range {
    std::string name;  ///< for steps, the name and `*`
    std::string shapes;
    Category category = Category::Range;
    std::string categoryName;  ///< as in the trace
    uint64_t count = 0;
    Distribution durations;  ///< without calls that were cut, unless there are no others
    Nanos cpuTotal = 0;
    Nanos cpuSelf = 0;
    Nanos wall = 0;  ///< in which any thread was inside it
    /// Launched inside it, and by it directly. An API call has any only outside all ranges.
    Nanos gpuTotal = 0;
    Nanos gpuSelf = 0;
    NetBytes memory;
    NetBytes selfMemory;
    Metrics metrics;  ///< with those of the ranges inside it
    bool threadsOverlap = false;
    StepShares shares;
    StepShares gapShares;  ///< of calls between two steps, by the earlier
  };

  struct Step {
    std::string name;
    Nanos start = 0;
    Nanos duration = 0;
    bool cut = false;
    bool beginsTrace = false;
    /// In which any work that it launched ran, and the rest of its duration or of that work's span,
    /// whichever is longer.
    Nanos gpuBusy = 0;
    Nanos gpuIdle = 0;
    Metrics metrics{};
  };

  /// All kernels, copies or fills of one name.
  struct Work {
    std::string name;
    GpuWork::Type type = GpuWork::Type::Kernel;
    Distribution durations;
    Nanos total = 0;
    uint64_t bytes = 0;
    StepShares shares;
    StepShares gapShares;
  };

  /// Over all streams and devices. Communication is NCCL's kernels, and compute the others.
  struct GpuTimeline {
    Nanos span = 0;
    Nanos idle = 0;
    Nanos compute = 0;
    Nanos communication = 0;
    Nanos communicationOverlapped = 0;
  };

  /// A range under one chain of callers. Node 0 is the root and has no range.
  struct Node {
    uint32_t parent = 0;
    const Range* range = nullptr;
    uint64_t count = 0;
    Nanos cpuSelf = 0;
    Nanos gpuSelf = 0;
  };
  /// Deeper calls count towards their ancestor at this depth.
  static constexpr size_t kDeepestNode = 512;

  explicit Profile(Settings settings) : settings_(settings) {}

  void beginTrace(const TraceInfo& info) override { info_ = info; }
  void beginSlice(const SliceStack& stack) override;
  void endSlice(const SliceStack& stack, const SliceEnd& end) override;
  void gpuWork(const SliceStack& launchStack, const GpuWork& work) override;
  void memory(const Thread& thread, const SliceStack& stack, const MemoryEvent& event) override;
  void endTrace(const std::vector<const Thread*>& threads, const Losses& losses) override;

  /// Adds a later window of the same process. Both traces have ended; `info` stays the first's.
  void add(const Profile& later);

  const TraceInfo& info() const { return info_; }
  const Losses& losses() const { return losses_; }
  std::vector<const Range*> ranges() const;
  const std::deque<Step>& steps() const { return steps_; }
  size_t stepsWithShares() const { return stepsWithShares_; }
  const std::deque<Work>& work() const { return work_; }
  const std::set<std::string>& metricNames() const { return metricNames_; }
  bool hasHostMemory() const { return hasHostMemory_; }
  bool hasGpuMemory() const { return hasGpuMemory_; }
  const GpuTimeline& gpuTimeline() const { return gpuTimeline_; }
  const std::vector<Node>& callTree() const { return nodes_; }

 private:
  struct Tally {
    Range range;
    uint32_t index = 0;
    uint32_t openCount = 0;
    const Thread* openOn = nullptr;
    Nanos openSince = 0;
  };
  struct Frame {
    Tally* tally;
    uint32_t node;
    uint32_t stepsBefore;
    Nanos childTime;
    Nanos gpuTotal;
    NetBytes memory;
  };

  Tally& tallyFor(const Slice& slice);
  Tally& tallyOfType(const RangeType& type, std::string shapes);
  Tally& tallyNamed(std::string name, Category category, std::string_view categoryName,
                    std::string shapes);
  uint32_t childNode(uint32_t parent, const Tally& tally);
  void passMetricsUp(const SliceStack& stack, const SliceEnd& end, Range& range);
  Frame& ownerIn(const SliceStack& stack);
  Work& workNamed(std::string_view name, GpuWork::Type type);
  template <class Row>
  Share* shareOf(Row& row, const Slice& slice, const Frame& frame);

  Settings settings_;
  TraceInfo info_;
  Losses losses_;
  std::deque<Tally> tallies_;
  std::map<std::tuple<std::string_view, Category, std::string_view, std::string_view>, Tally*>
      talliesByName_;
  std::vector<Tally*> talliesByType_;
  std::vector<std::vector<Frame>> frames_;  ///< by thread
  std::vector<Node> nodes_{Node{}};
  std::unordered_map<uint64_t, uint32_t> children_;
  std::set<std::string> metricNames_;
  std::unordered_map<uint64_t, Metrics> metricsInside_;  ///< by the id of an open slice
  std::deque<Step> steps_;
  size_t stepsWithShares_ = 0;
  size_t shareCount_ = 0;
  std::unordered_map<uint32_t, Intervals> workOfStep_;
  std::deque<Work> work_;
  std::unordered_map<std::string_view, Work*> workByName_;
  Intervals compute_;
  Intervals communication_;
  Intervals transfers_;
  GpuTimeline gpuTimeline_;
  bool hasHostMemory_ = false;
  bool hasGpuMemory_ = false;
};

}  // namespace autoprof
