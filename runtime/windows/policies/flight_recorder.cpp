#include "windows/policies/flight_recorder.h"

#include <algorithm>

#include "support/format.h"
#include "support/log.h"

namespace autoprof {
namespace {

constexpr size_t kStepsToSettle = 10;
// An interrupt or a page fault alone makes a short step take several times as long.
constexpr Nanos kLeastExcess = 1'000'000;

}  // namespace

FlightRecorder::FlightRecorder(const Options& process, TriggerCounts& counts)
    : Policy(Form::Rolling, std::make_shared<const Options>(flightRecorderOptions(process))),
      counts_(counts),
      triggers_(process.triggers),
      keepSteps_(static_cast<size_t>(process.keepSteps)) {}

void FlightRecorder::onStepBegun(Window& rolling, const StepPosition& position, StepId id) {
  Kind& kind = kinds_[position.kindId];
  if (kind.recent.empty()) current_.push_back(&kind);
  if (kind.recent.size() == keepSteps_) kind.recent.pop_front();
  kind.recent.push_back({LogMark::take(), position.number});
  ++kind.openSteps;
  ++stepsBegun_;
  latestKind_ = position.kind;

  // A kind whose steps others have displaced, such as those of start-up, holds nothing back.
  for (Kind* other : current_) {
    const bool isOver = other->openSteps == 0 && stepsBegun_ - other->begunAtLastEnd >= keepSteps_;
    if (isOver) other->recent.clear();
  }
  const auto isOver = [](const Kind* other) { return other->recent.empty(); };
  current_.erase(std::remove_if(current_.begin(), current_.end(), isOver), current_.end());

  const LogMark oldest = oldestKept();
  const Begin& first = kind.recent.front();
  const LogMark& since = kind.recent.size() == keepSteps_ ? first.mark : oldest;
  open_[id] = {position.kind,
               position.kindId,
               position.number,
               first.number,
               kind.recent.back().mark.time.monotonic,
               marksOfOpenSteps_.emplace(since.time.ticks, since)};
  rolling.moveStart(oldest, position.kind);
}

LogMark FlightRecorder::oldestKept() const {
  const LogMark* oldest = nullptr;
  const auto consider = [&](const LogMark& mark) {
    if (!oldest || mark.time.ticks < oldest->time.ticks) oldest = &mark;
  };
  for (const Kind* kind : current_) consider(kind->recent.front().mark);
  // A step that is still open may yet turn out slow, however many others have passed.
  if (!marksOfOpenSteps_.empty()) consider(marksOfOpenSteps_.begin()->second);
  return oldest ? *oldest : LogMark();
}

std::shared_ptr<Window> FlightRecorder::onStepEnded(Window& rolling, StepId id,
                                                    const StepUsage& usage) {
  const auto found = open_.extract(id);
  if (!found) return nullptr;
  const OpenStep& step = found.mapped();

  const auto end = static_cast<Nanos>(readSystemClock());
  const Nanos duration = end - step.start;
  Kind& kind = kinds_[step.kindId];
  --kind.openSteps;
  kind.begunAtLastEnd = stepsBegun_;
  std::shared_ptr<Window> copy;
  // One stall holds up the steps of all threads, and the first of them to end has saved most
  // of the others.
  if (isSlow(duration, kind) && end - kind.lastSlowEnd > duration / 2) {
    const SlowStep slow{step.number, duration, kind.median()};
    const bool wasPreempted =
        usage.ready > (duration - slow.median) / 2 && !isSlow(duration - usage.ready, kind);
    if (maySave(step, slow, wasPreempted)) copy = copyFor(rolling, step, slow);
    if (!wasPreempted) kind.lastSlowEnd = end;
  }
  kind.durations[kind.count++ % kind.durations.size()] = duration;
  marksOfOpenSteps_.erase(step.since);
  return copy;
}

bool FlightRecorder::isSlow(Nanos duration, const Kind& kind) const {
  if (triggers_.slowTime > 0 && duration >= triggers_.slowTime) return true;
  if (triggers_.slowRatio == 0 || duration < kLeastExcess) return false;
  const Nanos median = kind.median();
  return median > 0 && duration - median >= kLeastExcess &&
         static_cast<double>(duration) >= triggers_.slowRatio * static_cast<double>(median);
}

Nanos FlightRecorder::Kind::median() const {
  if (count < kStepsToSettle) return 0;
  auto sorted = durations;
  const size_t size = std::min(count, sorted.size());
  std::nth_element(sorted.begin(), sorted.begin() + size / 2, sorted.begin() + size);
  return sorted[size / 2];
}

bool FlightRecorder::maySave(const OpenStep& step, const SlowStep& slow, bool wasPreempted) {
  // One such step shows the cause, and a busy machine would soon use up max_triggers with them.
  if (wasPreempted) return counts_.preemptedSteps++ == 0 && counts_.limit > 0;
  if (counts_.slowSteps++ == counts_.limit) {
    say(format("max_triggers={} is reached, so later slow steps are only counted", counts_.limit));
  }
  if (counts_.slowSteps <= counts_.limit) return true;
  if (slow.duration > counts_.worstUnsavedTime) {
    counts_.worstUnsavedTime = slow.duration;
    counts_.worstUnsaved = describeSlowStep(slow, step.kind);
  }
  return false;
}

std::shared_ptr<Window> FlightRecorder::copyFor(const Window& rolling, const OpenStep& step,
                                                SlowStep slow) {
  Window::Identity identity{std::string(step.kind), step.firstNumber, true};
  identity.slowStep = slow;
  auto copy = std::make_shared<Window>(rolling, step.since->second, std::move(identity));
  copy->takeStep(slow.number);
  return copy;
}

std::shared_ptr<Window> FlightRecorder::copyForFailure(const Window& rolling,
                                                       std::string pathStem) {
  if (++counts_.failures > counts_.limit) return nullptr;
  Window::Identity identity;
  identity.title = "the time before an allocation failed";
  identity.pathStem = std::move(pathStem);
  identity.isAwaited = true;
  auto copy = std::make_shared<Window>(rolling, oldestKept(), std::move(identity));
  if (!latestKind_.empty()) copy->countStep(latestKind_);
  return copy;
}

Options flightRecorderOptions(Options process) {
  // CUPTI would slow every launch of the run.
  process.activities.gpu = process.activities.gpuAskedByName;
  process.isForFlightRecorder = true;
  return process;
}

}  // namespace autoprof
