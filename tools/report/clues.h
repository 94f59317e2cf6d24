#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "model/events.h"
#include "report/names.h"

namespace autoprof {

/// What findings need to know of the order of events, which a Profile's totals do not tell.
struct Clues {
  /// A longer pause of the GPU is taken for other work of the host, not for the cost of a launch.
  static constexpr Nanos kLongestLaunchGap = 500'000;

  struct Range {
    Nanos onStepThread = 0;  ///< all its time, in a trace without steps
    bool drives = false;     ///< ran on a thread that steps or launches, not in the background
    Nanos gpuStarved = 0;    ///< inside it, while the GPU had nothing queued
    uint64_t count = 0;
    Nanos total = 0;
    long double endSum = 0;

    void add(const Range& more);
  };

  /// The ranges that were open on a thread when its window ended, outermost first.
  struct OpenStack {
    uint32_t threadId = 0;
    std::string threadName;
    std::vector<std::string> ranges;
    Nanos innermostFor = 0;
  };

  std::map<std::string, Range, std::less<>> ranges;  ///< by their names in the Profile
  /// Time in which the host waited for the GPU, by the call and the ranges around it.
  std::map<std::string, Nanos> syncs;
  uint64_t syncCount = 0;
  Nanos collectives = 0;  ///< on threads that step
  /// From the first step's start to the last one's end, and the part of that outside all steps.
  Nanos loop = 0;
  Nanos betweenSteps = 0;
  /// Pauses of the GPU that ended with a launch, up to kLongestLaunchGap and longer.
  Nanos shortGaps = 0;
  Nanos longGaps = 0;
  uint64_t launches = 0;
  std::vector<OpenStack> openAtEnd;  ///< of the last window

  void add(const Clues& later);
  const Range& of(std::string_view name) const;
};

class ClueCollector final : public EventSink {
 public:
  explicit ClueCollector(Clues& clues) : clues_(clues) {}

  void beginTrace(const TraceInfo& info) override { clues_.loop = info.end - info.start; }
  void beginSlice(const SliceStack& stack) override;
  void endSlice(const SliceStack& stack, const SliceEnd& end) override;
  void gpuWork(const SliceStack& launchStack, const GpuWork& work) override;
  void endTrace(const std::vector<const Thread*>& threads, const Losses& losses) override;

 private:
  struct OfType {
    const RangeType* type = nullptr;
    Purpose purpose = Purpose::Work;
    Clues::Range range;
  };
  struct OfThread {
    bool steps = false;
    bool launches = false;
    uint32_t openCollectives = 0;
    Nanos collectives = 0;
    uint64_t lastLaunch = 0;
    uint64_t copyingCall = 0;
    Nanos copyEnd = 0;
    std::vector<Nanos> starvedAtBegin;  ///< beside the stack
    Clues::OpenStack cut;
  };
  /// The call, the range that made it, and the outermost range in its step.
  using SyncPlace = std::tuple<const RangeType*, const RangeType*, const RangeType*>;

  OfType& stateOf(const RangeType& type);
  OfThread& stateOf(const Thread& thread);
  Nanos starvedBy(Nanos time);
  void addSync(const SliceStack& stack, Nanos duration);

  Clues& clues_;
  std::vector<OfType> types_;
  std::vector<OfThread> threads_;
  std::map<SyncPlace, Nanos> syncs_;
  bool hasSteps_ = false;
  uint32_t openSteps_ = 0;
  Nanos firstStepStart_ = 0;
  Nanos lastStepEnd_ = 0;
  Nanos gpuBusyUntil_ = 0;
  Nanos starved_ = 0;
  Nanos starvedUntil_ = 0;
};

}  // namespace autoprof
