#pragma once

#include <array>
#include <deque>
#include <map>
#include <memory>
#include <vector>

#include "capture/request.h"
#include "capture/window.h"

namespace autoprof {

/// Moves the start of a rolling window along with the steps, and tells which of them are slow.
class FlightRecorder {
 public:
  FlightRecorder(Window& rolling, const Options& options);

  void beginStep(const StepPosition& position, StepId id);

  struct Slow {
    SlowStep step;
    const std::string* kind;
    int64_t firstNumber;  ///< of its kind among the kept steps
    LogMark since;
  };
  std::optional<Slow> endStep(StepId id);

  /// Each makes an open window of what is kept.
  std::shared_ptr<Window> windowFor(const Slow& slow) const;
  std::shared_ptr<Window> lastSteps(std::string title, std::string pathStem) const;

 private:
  struct Begin {
    LogMark mark;
    int64_t number;
  };
  struct OpenStep {
    StepId id;
    const std::string* kind;
    int64_t number;
    int64_t firstNumber;
    Nanos start;
    LogMark since;  ///< the begin of the oldest step that is kept with it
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

  Window& rolling_;
  Triggers triggers_;
  size_t keepSteps_;
  std::map<const std::string*, Kind> kinds_;
  std::vector<Kind*> current_;  ///< those with recent steps
  std::vector<OpenStep> open_;
  size_t stepsBegun_ = 0;
  const std::string* latestKind_ = nullptr;
};

/// What the flight recorder records, given the process's options.
Options flightRecorderOptions(Options process);

}  // namespace autoprof
