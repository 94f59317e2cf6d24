#pragma once

#include <array>
#include <deque>
#include <map>
#include <memory>
#include <vector>

#include "windows/policy.h"

namespace autoprof {

/// What has set off the triggers, saved or not. It outlives a change of the recorder's options.
struct TriggerCounts {
  int64_t limit = 0;  ///< the option max_triggers
  int64_t failures = 0;
  int64_t slowSteps = 0;
  /// Slow only because they waited for a core. These are not among `slowSteps`.
  int64_t preemptedSteps = 0;
  std::string worstUnsaved;
  Nanos worstUnsavedTime = 0;
};

/// Moves the start of a rolling window along with the steps, and has a copy saved for a slow one.
class FlightRecorder final : public Policy {
 public:
  FlightRecorder(const Options& process, TriggerCounts& counts);

  Window::Identity identify(const StepPosition* /*firstStep*/) override { return {"trigger"}; }
  void onStepBegun(Window& rolling, const StepPosition& position, StepId id) override;
  std::shared_ptr<Window> onStepEnded(Window& rolling, StepId id, const StepUsage& usage) override;

  /// An open window of all that is kept, for a failed allocation. Null past max_triggers.
  std::shared_ptr<Window> copyForFailure(const Window& rolling, std::string pathStem);

 private:
  struct Begin {
    LogMark mark;
    int64_t number;
  };
  using Marks = std::multimap<Ticks, LogMark>;
  struct OpenStep {
    std::string_view kind;
    KindId kindId;
    int64_t number;
    int64_t firstNumber;  ///< of its kind among the kept steps
    Nanos start;
    Marks::iterator since;  ///< the begin of the oldest step that is kept with it
  };
  struct Kind {
    std::deque<Begin> recent;
    size_t openSteps = 0;
    size_t begunAtLastEnd = 0;  ///< steps of all kinds
    std::array<Nanos, 64> durations{};
    size_t count = 0;
    Nanos lastSlowEnd = 0;

    /// 0 until it has settled.
    Nanos median() const;
  };

  LogMark oldestKept() const;
  bool isSlow(Nanos duration, const Kind& kind) const;
  /// Counts the step. Returns false if it is past its limit.
  bool maySave(const OpenStep& step, const SlowStep& slow, bool wasPreempted);
  static std::shared_ptr<Window> copyFor(const Window& rolling, const OpenStep& step,
                                         SlowStep slow);

  TriggerCounts& counts_;
  Triggers triggers_;
  size_t keepSteps_;
  std::map<KindId, Kind> kinds_;
  std::vector<Kind*> current_;  ///< those with recent steps
  std::map<StepId, OpenStep> open_;
  Marks marksOfOpenSteps_;
  size_t stepsBegun_ = 0;
  std::string_view latestKind_;
};

/// What the flight recorder records, given the process's options.
Options flightRecorderOptions(Options process);

}  // namespace autoprof
