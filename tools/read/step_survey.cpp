#include "read/step_survey.h"

#include <algorithm>
#include <map>
#include <vector>

#include "model/pytorch.h"

namespace autoprof {
namespace {

// A last step is a stub if it launches nothing, and the usual step has this many times its calls.
constexpr uint64_t kActivityOverStub = 20;

struct SurveyedStep {
  Nanos start;
  Nanos end;
  uint64_t activity = 0;
  bool launches = false;
};

bool isActivity(const RangeType& type) {
  if (isApiCall(type.category)) return type.name.find("Launch") != std::string_view::npos;
  return type.category != Category::Step && !isPythonFrame(type);
}

/// A loop that ends with the profiler's `step()` has begun one more step when the profiler stops.
bool endsWithStub(const StoredTrace& trace, std::vector<SurveyedStep>& steps) {
  if (steps.size() < 2) return false;
  std::sort(steps.begin(), steps.end(),
            [](const auto& a, const auto& b) { return a.start < b.start; });
  for (const StoredRange& range : trace.ranges) {
    const auto next = std::partition_point(
        steps.begin(), steps.end(), [&](const auto& step) { return step.start <= range.start; });
    const RangeType& type = trace.types[range.type];
    if (next == steps.begin() || range.start >= next[-1].end || !isActivity(type)) continue;
    ++next[-1].activity;
    next[-1].launches |= isApiCall(type.category);
  }
  std::vector<uint64_t> earlier;
  for (size_t i = 0; i + 1 < steps.size(); ++i) earlier.push_back(steps[i].activity);
  std::sort(earlier.begin(), earlier.end());
  return !steps.back().launches &&
         steps.back().activity * kActivityOverStub < earlier[(earlier.size() - 1) / 2];
}

}  // namespace

void surveySteps(const StoredTrace& trace, Nanos base, TraceInfo& info) {
  std::vector<SurveyedStep> own;
  std::map<std::string_view, Nanos> timesOfKinds;
  for (const StoredRange& range : trace.ranges) {
    const RangeType& type = trace.types[range.type];
    if (type.category != Category::Step) continue;
    timesOfKinds[type.name] += range.end - range.start;
    if (type.name == kOwnStepName) own.push_back({range.start, range.end});
  }
  if (own.empty() && !timesOfKinds.empty()) {
    info.mainSteps =
        std::max_element(timesOfKinds.begin(), timesOfKinds.end(),
                         [](const auto& a, const auto& b) { return a.second < b.second; })
            ->first;
  }
  // Only other tools' traces have no options.
  if (info.options.empty() && endsWithStub(trace, own)) info.stubStart = base + own.back().start;
}

}  // namespace autoprof
