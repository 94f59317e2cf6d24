#include "host/control/remote_capture.h"

#include <unistd.h>

#include <algorithm>

#include "log/scope.h"
#include "options/bad_value.h"
#include "support/files.h"
#include "support/format.h"
#include "support/log.h"
#include "support/text.h"

namespace autoprof {
namespace {

using std::chrono::milliseconds;

int64_t requireNumber(const control::Message& request, const char* key, int64_t most) {
  const auto number = request.number(key);
  if (number && *number >= 1 && *number <= most) return *number;
  throw BadValue(
      format("{}={} must be a whole number from 1 to {}", key, quote(request.text(key)), most));
}

/// Only a window that is saved makes it, so a process that is killed leaves none.
std::string privateFolder() {
  makeFolders(control::socketFolder(), 0700);
  control::requirePrivateSocketFolder();
  return format("{}/capture-{}-{}", control::socketFolder(), getpid(), readSystemClock());
}

}  // namespace

OptionLayer overridesOf(const control::Message& request) {
  OptionLayer overrides;
  for (const auto& [key, value] : request.fields) {
    if (!startsWith(key, control::kOptionPrefix)) continue;
    const std::string_view name = std::string_view(key).substr(control::kOptionPrefix.size());
    const auto& allowed = control::kClientOptions;
    if (std::find(std::begin(allowed), std::end(allowed), name) == std::end(allowed)) {
      throw BadValue(format("a client may not set the option {}", quote(name)));
    }
    overrides.set(requireOption(name), value);
  }
  return overrides;
}

RemoteCapture::RemoteCapture(Profiler& profiler, const control::Message& request, Options options)
    : profiler_(profiler) {
  if (hasStoodDown()) throw BadValue("autoprof has failed in that process; see its stderr");
  const bool isByTime = request.fields.count("duration_ms") > 0;
  const int64_t count = isByTime ? 0 : requireNumber(request, "count", control::kMostSteps);
  patience_ = milliseconds(requireNumber(request, isByTime ? "duration_ms" : "timeout_ms",
                                         milliseconds(control::kLongestCapture).count()));
  const std::string kind = request.text("kind");
  const std::optional<int64_t> first = request.number("first");

  if (!options.quiet) say("recording for autoprof capture");
  options.dir = privateFolder();
  options.quiet = true;
  options_ = std::make_shared<const Options>(std::move(options));
  if (!isByTime) steps_ = std::make_shared<RemoteStepsPolicy>(options_, group_, kind, first, count);

  LockedWindows windows = profiler_.lockWindows();
  recordFromNow(windows);
  // Only now, as the sources take some milliseconds to start.
  deadline_ = Clock::now() + patience_;
  if (isByTime) return;
  ofSteps_ = windows->add(steps_);
  for (const StepKind* known = firstStepKind(); known && first; known = known->next) {
    const StepCounter::State state = known->counter.state();
    if (known->name() == kind && state.seen > 0) isLate_ = state.next > *first;
  }
}

RemoteCapture::~RemoteCapture() {
  guarded([&] {
    stop(Disposition::Discard);
    removeFolder(options_->dir);
  });
}

/// Lets go of an earlier warm-up. An outside tool cannot take back what it was given, and gets
/// none.
void RemoteCapture::recordFromNow(LockedWindows& windows) {
  if (steps_ && !profiler_.writesFiles()) return;
  const auto form = steps_ ? Policy::Form::Provisional : Policy::Form::Continuous;
  const ClientId fresh = windows->add(std::make_shared<RemoteTimePolicy>(form, options_, group_));
  windows->remove(std::exchange(fromNow_, fresh), Disposition::Discard);
}

bool RemoteCapture::isDue() {
  LockedWindows windows = profiler_.lockWindows();
  const Clock::time_point now = Clock::now();
  if (steps_) {
    const RemoteStepsPolicy::Progress& progress = steps_->progress();
    if (progress.stepsOfItsKind != lastProgress_.stepsOfItsKind) deadline_ = now + patience_;
    lastProgress_.stepsOfItsKind = progress.stepsOfItsKind;
    // What is recorded while the job is not stuck would only fill the buffer.
    if (!progress.firstStep && progress.stepsOfAnyKind != lastProgress_.stepsOfAnyKind &&
        now >= nextRenewal_ && !windows->hasSaved(fromNow_)) {
      recordFromNow(windows);
      lastProgress_.stepsOfAnyKind = progress.stepsOfAnyKind;
      nextRenewal_ = now + milliseconds(50);
    }
  }
  const bool isSaved = windows->hasSaved(ofSteps_) || windows->hasSaved(fromNow_);
  if (!isSaved && now < std::min(deadline_, lastDeadline_) && !hasStoodDown()) return false;
  timedOut_ = !isSaved && steps_ && !hasStoodDown();
  // By time, only exit saves the window before that has passed.
  isWhole_ = !steps_ && !isSaved;
  return true;
}

bool RemoteCapture::isFinished() {
  if (!hasStopped_ && !isDue()) return false;
  stop(Disposition::Save);
  profiler_.finisher().runIfStranded();
  return !saved_ || saved_->isComplete();
}

void RemoteCapture::stop(Disposition disposition) {
  if (std::exchange(hasStopped_, true)) return;
  LockedWindows windows = profiler_.lockWindows();
  if (steps_) isWhole_ = !timedOut_ && steps_->progress().stepsLeft == 0;
  saved_ = windows->remove(ofSteps_, disposition);
  auto fromNow = windows->remove(fromNow_, saved_ ? Disposition::Discard : disposition);
  if (!saved_) saved_ = std::move(fromNow);
}

SavedPaths RemoteCapture::paths() const {
  if (!profiler_.writesFiles()) return {};
  if (saved_ && !saved_->paths.empty()) return saved_->paths;
  throw std::runtime_error(saved_ && !saved_->error.empty()
                               ? saved_->error
                               : "the process could not save the window; see its stderr");
}

}  // namespace autoprof
