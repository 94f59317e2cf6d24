#include "capture/flight_recorder.h"

#include <algorithm>

namespace autoprof {
namespace {

constexpr size_t kStepsToSettle = 10;
// An interrupt or a page fault alone makes a short step take several times as long.
constexpr Nanos kLeastExcess = 1'000'000;

}  // namespace

FlightRecorder::FlightRecorder(Window& rolling, const Options& options)
    : rolling_(rolling),
      triggers_(options.triggers),
      keepSteps_(static_cast<size_t>(options.keepSteps)) {}

void FlightRecorder::beginStep(const StepPosition& position, StepId id) {
  Kind& kind = kinds_[&position.kind];
  if (kind.recent.empty()) current_.push_back(&kind);
  if (kind.recent.size() == keepSteps_) kind.recent.pop_front();
  kind.recent.push_back({LogMark::take(), position.number});
  ++kind.openSteps;
  ++stepsBegun_;
  latestKind_ = &position.kind;

  // A kind whose steps others have displaced, such as those of start-up, holds nothing back.
  for (Kind* other : current_) {
    const bool isOver = other->openSteps == 0 && stepsBegun_ - other->begunAtLastEnd >= keepSteps_;
    if (isOver) other->recent.clear();
  }
  const auto isOver = [](const Kind* other) { return other->recent.empty(); };
  current_.erase(std::remove_if(current_.begin(), current_.end(), isOver), current_.end());

  const LogMark oldest = oldestKept();
  const Begin& first = kind.recent.front();
  open_.push_back({id, &position.kind, position.number, first.number,
                   kind.recent.back().mark.time.monotonic,
                   kind.recent.size() == keepSteps_ ? first.mark : oldest});
  rolling_.moveStart(oldest, position.kind);
}

LogMark FlightRecorder::oldestKept() const {
  const LogMark* oldest = nullptr;
  const auto consider = [&](const LogMark& mark) {
    if (!oldest || mark.time.ticks < oldest->time.ticks) oldest = &mark;
  };
  for (const Kind* kind : current_) consider(kind->recent.front().mark);
  // A step that is still open may yet turn out slow, however many others have passed.
  for (const OpenStep& step : open_) consider(step.since);
  return oldest ? *oldest : LogMark();
}

std::optional<FlightRecorder::Slow> FlightRecorder::endStep(StepId id) {
  const auto found =
      std::find_if(open_.begin(), open_.end(), [&](const OpenStep& step) { return step.id == id; });
  if (found == open_.end()) return std::nullopt;
  const OpenStep step = *found;
  open_.erase(found);

  const auto end = static_cast<Nanos>(readSystemClock());
  const Nanos duration = end - step.start;
  Kind& kind = kinds_[step.kind];
  --kind.openSteps;
  kind.begunAtLastEnd = stepsBegun_;
  std::optional<Slow> slow;
  // One stall holds up the steps of all threads, and the first of them to end has saved most
  // of the others.
  if (isSlow(duration, kind) && end - kind.lastSlowEnd > duration / 2) {
    slow = {{step.number, duration, kind.median()}, step.kind, step.firstNumber, step.since};
    kind.lastSlowEnd = end;
  }
  kind.durations[kind.count++ % kind.durations.size()] = duration;
  return slow;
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

std::shared_ptr<Window> FlightRecorder::windowFor(const Slow& slow) const {
  Window::Identity identity{*slow.kind, slow.firstNumber, true};
  identity.slowStep = slow.step;
  auto window = std::make_shared<Window>(rolling_, slow.since, std::move(identity));
  window->takeStep(slow.step.number);
  return window;
}

std::shared_ptr<Window> FlightRecorder::lastSteps(std::string title, std::string pathStem) const {
  Window::Identity identity;
  identity.title = std::move(title);
  identity.pathStem = std::move(pathStem);
  auto window = std::make_shared<Window>(rolling_, oldestKept(), std::move(identity));
  if (latestKind_) window->countStep(*latestKind_);
  return window;
}

Options flightRecorderOptions(Options process) {
  // CUPTI would slow every launch of the run. Memory has a history of its own.
  process.activities.gpu = process.activities.gpuAskedByName;
  process.activities.mem = process.activities.heap = false;
  return process;
}

}  // namespace autoprof
