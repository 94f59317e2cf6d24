// The policies of `autoprof capture`. All those of one request have the same options and group.
#pragma once

#include <optional>
#include <string>

#include "windows/policy.h"

namespace autoprof {

/// Records from the request on: the capture itself if that is by time, and otherwise its warm-up,
/// which is saved if no step comes.
class RemoteTimePolicy final : public Policy {
 public:
  using Policy::Policy;

  Window::Identity identify(const StepPosition* /*firstStep*/) override {
    Window::Identity identity{"live"};
    identity.isRemote = true;
    return identity;
  }
};

/// A number of steps, from a given one or from the next.
class RemoteStepsPolicy final : public Policy {
 public:
  struct Progress {
    uint64_t stepsOfAnyKind = 0;
    uint64_t stepsOfItsKind = 0;
    std::optional<int64_t> firstStep;
    int64_t stepsLeft = 0;
  };

  /// An empty kind stands for that of the next step.
  RemoteStepsPolicy(std::shared_ptr<const Options> options, GroupId group, std::string kind,
                    std::optional<int64_t> first, int64_t count)
      : Policy(Form::Scheduled, std::move(options), group), kind_(std::move(kind)), first_(first) {
    progress_.stepsLeft = count;
  }

  StepAction actionAt(const StepPosition& step) override {
    ++progress_.stepsOfAnyKind;
    if (kind_.empty()) kind_ = step.kind;
    if (step.kind != kind_ || progress_.stepsLeft == 0) return StepAction::None;
    ++progress_.stepsOfItsKind;
    if (!progress_.firstStep) {
      if (first_ && step.number < *first_) return StepAction::None;
      progress_.firstStep = step.number;
    }
    return --progress_.stepsLeft == 0 ? StepAction::RecordAndSave : StepAction::Record;
  }

  int64_t nextStepToAsk(const StepPosition& step) const override {
    return progress_.stepsLeft == 0 ? kNoStep : step.number;
  }

  Window::Identity identify(const StepPosition* firstStep) override {
    Window::Identity identity{kind_, firstStep->number, true};
    identity.isRemote = true;
    return identity;
  }

  const Progress& progress() const { return progress_; }

 private:
  std::string kind_;
  std::optional<int64_t> first_;
  Progress progress_;
};

}  // namespace autoprof
