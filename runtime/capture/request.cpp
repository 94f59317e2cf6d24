#include "capture/request.h"

#include <algorithm>

#include "support/format.h"
#include "support/text.h"

namespace autoprof {
namespace {

bool appliesTo(const std::string& wantedKind, const StepPosition& step) {
  return wantedKind.empty() || wantedKind == step.kind;
}

Request wholeRun(bool isFallback) {
  Request request;
  request.name = "all";
  request.isWholeRun = true;
  request.isFallback = isFallback;
  return request;
}

Request fromSpan(const StepSpan& span) {
  Request request;
  request.name = "steps=" + quote(span.text);
  request.hasFallback = span.form == StepSpan::Form::Default;
  request.schedule = [span](const StepPosition& step) {
    if (!appliesTo(span.kind, step)) return StepAction::None;
    // So that a run resumed from a checkpoint gets its window too.
    const bool isRelative = span.form == StepSpan::Form::Default;
    return span.actionAt(isRelative ? step.number - step.firstNumber : step.number);
  };
  return request;
}

Request fromCycle(const Cycle& cycle, const Options& options) {
  Request request;
  request.name = format("schedule={} (from step {})", quote(options.texts.at("schedule")),
                        options.firstStep + cycle.firstRecordedIndex());
  request.schedule = [cycle, first = options.firstStep](const StepPosition& step) {
    return appliesTo(cycle.kind, step) ? cycle.actionAt(step.number - first) : StepAction::None;
  };
  return request;
}

}  // namespace

Request flightRecorderRequest() {
  Request request;
  request.name = "trigger";
  request.rolls = true;
  return request;
}

std::vector<Request> requestsFrom(const Options& options) {
  const auto hasForm = [&](StepSpan::Form form) {
    return std::any_of(options.steps.begin(), options.steps.end(),
                       [&](const StepSpan& span) { return span.form == form; });
  };
  std::vector<Request> requests;
  if (options.schedule) requests.push_back(fromCycle(*options.schedule, options));
  for (const StepSpan& span : options.steps) {
    if (span.form != StepSpan::Form::All) requests.push_back(fromSpan(span));
  }
  if (hasForm(StepSpan::Form::All) || hasForm(StepSpan::Form::Default)) {
    requests.push_back(wholeRun(!hasForm(StepSpan::Form::All)));
  }
  return requests;
}

}  // namespace autoprof
