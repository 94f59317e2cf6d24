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
  if (recent_.size() == keepSteps_) recent_.pop_front();
  recent_.push_back({LogMark::take(), &position.kind, position.number});
  const auto first = std::find_if(recent_.begin(), recent_.end(),
                                  [&](const Begin& begin) { return begin.kind == &position.kind; });
  open_.push_back({id, &position.kind, position.number, first->number,
                   recent_.back().mark.time.monotonic, recent_.front().mark});
  // A step that is still open may yet turn out slow, however many others have passed.
  rolling_.moveStart(open_.front().since, position.kind);
}

std::optional<FlightRecorder::Slow> FlightRecorder::endStep(StepId id) {
  const auto found =
      std::find_if(open_.begin(), open_.end(), [&](const OpenStep& step) { return step.id == id; });
  if (found == open_.end()) return std::nullopt;
  const OpenStep step = *found;
  open_.erase(found);

  const auto end = static_cast<Nanos>(readSystemClock());
  const Nanos duration = end - step.start;
  History& history = histories_[step.kind];
  std::optional<Slow> slow;
  // One stall holds up the steps of all threads, and the first of them to end has saved it.
  if (isSlow(duration, history) && step.start >= history.lastSlowEnd) {
    slow = {{step.number, duration, history.median()}, step.kind, step.firstNumber, step.since};
    history.lastSlowEnd = end;
  }
  history.durations[history.count++ % history.durations.size()] = duration;
  return slow;
}

bool FlightRecorder::isSlow(Nanos duration, const History& history) const {
  if (triggers_.slowTime > 0 && duration >= triggers_.slowTime) return true;
  if (triggers_.slowRatio == 0 || duration < kLeastExcess) return false;
  const Nanos median = history.median();
  return median > 0 && duration - median >= kLeastExcess &&
         static_cast<double>(duration) >= triggers_.slowRatio * static_cast<double>(median);
}

Nanos FlightRecorder::History::median() const {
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
  LogMark since;
  if (!recent_.empty()) since = open_.empty() ? recent_.front().mark : open_.front().since;
  auto window = std::make_shared<Window>(rolling_, since, std::move(identity));
  for (const Begin& begin : recent_) window->countStep(*begin.kind);
  return window;
}

Options flightRecorderOptions(Options process) {
  // CUPTI would slow every launch of the run. Memory has a history of its own.
  process.activities.gpu = process.activities.gpuAskedByName;
  process.activities.mem = process.activities.heap = false;
  return process;
}

}  // namespace autoprof
