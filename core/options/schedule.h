// Schedules: pure functions from a step to what happens in it.
#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

namespace autoprof {

enum class StepAction { None, Warmup, Record, RecordAndSave };

constexpr int64_t kNoStep = std::numeric_limits<int64_t>::max();

/// One item of the option `steps`.
struct StepSpan {
  enum class Form { Numbers, All, Default };
  static constexpr int64_t kFromStart = -1;
  static constexpr int64_t kEndless = std::numeric_limits<int64_t>::max();

  Form form = Form::Numbers;
  std::string kind;  ///< empty for every kind
  int64_t first = 0;
  int64_t end = kEndless;  ///< excluded
  std::string text;        ///< as typed

  /// For Form::Default, `step` counts from the kind's first step.
  StepAction actionAt(int64_t step) const;
  /// The first step from this one on whose action is not None, or kNoStep.
  int64_t nextActiveStep(int64_t step) const;
};

/// The option `schedule`, with the meaning of torch.profiler.schedule.
struct Cycle {
  std::string kind;  ///< empty for every kind
  int64_t wait = 0;
  int64_t warmup = 0;
  int64_t active = 0;
  int64_t repeat = 0;
  int64_t skipFirst = 0;
  int64_t skipFirstWait = 0;

  /// `index` counts from 0.
  StepAction actionAt(int64_t index) const;
  /// As StepSpan::nextActiveStep.
  int64_t nextActiveIndex(int64_t index) const;
  int64_t firstRecordedIndex() const;
};

/// Both throw BadValue.
std::vector<StepSpan> parseSteps(std::string_view text);
Cycle parseCycle(std::string_view text);

}  // namespace autoprof
