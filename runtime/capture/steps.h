#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "capture/coordinator.h"
#include "record/lane.h"
#include "support/control.h"

namespace autoprof {

constexpr std::string_view kDefaultKind = "step";

/// Numbers the steps of each kind, tells the coordinator of them, and records them in its windows.
/// Every call needs a RuntimeScope, and a lane is the calling thread's.
class Steps {
 public:
  struct Step {
    std::string_view kind;
    const Site* site = nullptr;
    std::string_view shapes;
    bool isLoose = false;           ///< see Tag::LooseStep
    std::optional<int64_t> number;  ///< sets the counter
  };

  explicit Steps(Coordinator& coordinator) : coordinator_(coordinator) {}

  StepId begin(Lane& lane, const Step& step);
  void end(Lane& lane, StepId id);

  /// Ends the step of the kind that the last call began, if it is open, and begins another.
  void next(Lane& lane, const Step& step);
  void finish(Lane& lane, std::string_view kind);
  bool anySeen(std::string_view kind);

  void setFirstNumber(int64_t number);
  void setCounter(std::string_view kind, int64_t next);
  int64_t counter(std::string_view kind);
  void pause();
  void resume();

  /// As in `3 steps of "train" (0-2)`; empty if there were none.
  std::string describe();

  /// Of the kinds that have had a step.
  std::vector<control::KindStatus> status();

  /// For a forked child, which has no other thread. The action runs with no lock held.
  void beforeNextStep(std::function<void()> action);

  void lockForFork() { mutex_.lock(); }
  void unlockAfterFork() { mutex_.unlock(); }

 private:
  struct Kind {
    std::string name;
    std::optional<int64_t> next;  ///< unset until the first step, as `first_step` may change
    uint64_t seen = 0;
    int64_t firstNumber = 0;
    int64_t lastNumber = 0;
    Ticks lastBegin = 0;  ///< on the system clock
    StepId openLooseStep = 0;
  };

  struct OpenStep {
    StepId id = 0;
    const Kind* kind = nullptr;
    uint32_t threadId = 0;
    bool isLoose = false;
    int64_t number = 0;
    Ticks begin = 0;
    bool isRecorded = false;
    uint64_t forwarded = 0;
  };

  Kind& kindNamed(std::string_view name);
  void moveCounter(Kind& kind, int64_t next);
  int64_t count(Kind& kind) const;
  static void record(Lane& lane, const Step& step, int64_t number, OpenStep& open);

  Coordinator& coordinator_;
  std::mutex mutex_;
  std::map<std::string, Kind, std::less<>> kinds_;
  std::vector<OpenStep> openSteps_;
  std::function<void()> beforeNextStep_;
  std::atomic<bool> hasActionBeforeStep_{false};
  StepId lastId_ = 0;
  int64_t firstNumber_ = 0;
  int pauseDepth_ = 0;
};

}  // namespace autoprof
