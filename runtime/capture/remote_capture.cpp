#include "capture/remote_capture.h"

#include <unistd.h>

#include <algorithm>

#include "options/bad_value.h"
#include "record/forwarder.h"
#include "record/scope.h"
#include "support/files.h"
#include "support/format.h"
#include "support/log.h"
#include "support/text.h"

namespace autoprof {
namespace {

using Fate = Coordinator::Fate;
using std::chrono::milliseconds;

int64_t requireNumber(const control::Message& request, const char* key, int64_t most) {
  const auto number = request.number(key);
  if (number && *number >= 1 && *number <= most) return *number;
  throw BadValue(
      format("{}={} must be a whole number from 1 to {}", key, quote(request.text(key)), most));
}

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

/// Only a window that is saved makes it, so a process that is killed leaves none.
std::string privateFolder() {
  makeFolders(control::socketFolder(), 0700);
  control::requirePrivateSocketFolder();
  return format("{}/capture-{}-{}", control::socketFolder(), getpid(), readSystemClock());
}

}  // namespace

RemoteCapture::RemoteCapture(const ControlledProcess& process, const control::Message& request)
    : coordinator_(process.coordinator) {
  if (hasStoodDown()) throw BadValue("autoprof has failed in that process; see its stderr");
  const bool isByTime = request.fields.count("duration_ms") > 0;
  const int64_t count = isByTime ? 0 : requireNumber(request, "count", control::kMostSteps);
  patience_ = milliseconds(requireNumber(request, isByTime ? "duration_ms" : "timeout_ms",
                                         milliseconds(control::kLongestCapture).count()));
  const std::string kind = request.text("kind");
  const std::optional<int64_t> first = request.number("first");

  auto options = std::make_shared<Options>(process.optionsForWindow(overridesOf(request)));
  if (!options->quiet) say("recording for autoprof capture");
  options->dir = folder_ = privateFolder();
  options->quiet = true;

  request_ = {nullptr, "live", options};
  request_.isRemote = true;
  request_.isFallback = !isByTime;
  fromNow_ = coordinator_.submit(request_);
  deadline_ = Clock::now() + patience_;
  if (isByTime) return;

  Request ofSteps = request_;
  ofSteps.schedule = scheduleFor(kind, first, count);
  ofSteps.isFallback = false;
  ofSteps_ = coordinator_.submit(std::move(ofSteps));
  for (const control::KindStatus& known : process.steps.status()) {
    if (first && known.name == kind) isLate_ = known.next > *first && !progress_->beganOnTime;
  }
}

RemoteCapture::~RemoteCapture() {
  guarded([&] {
    stop(Fate::Discard);
    removeFolder(folder_);
  });
}

Schedule RemoteCapture::scheduleFor(std::string kind, std::optional<int64_t> first,
                                    int64_t count) const {
  return [progress = progress_, kind = std::move(kind), first,
          left = count](const StepPosition& step) mutable {
    progress->isStepping = true;
    if (kind.empty()) kind = step.kind;
    if (step.kind != kind || left == 0) return StepAction::None;
    ++progress->stepsSeen;
    if (!progress->hasBegun && first && step.number < *first) return StepAction::None;
    if (!progress->hasBegun.exchange(true)) progress->beganOnTime = step.number == first;
    progress->isComplete = --left == 0;
    return left == 0 ? StepAction::RecordAndSave : StepAction::Record;
  };
}

bool RemoteCapture::isFinished() {
  if (!hasStopped_) {
    const Clock::time_point now = Clock::now();
    if (std::exchange(stepsSeen_, progress_->stepsSeen) != stepsSeen_) deadline_ = now + patience_;
    const bool isSaved = coordinator_.hasSaved(ofSteps_) || coordinator_.hasSaved(fromNow_);
    if (!isSaved && now < std::min(deadline_, lastDeadline_) && !hasStoodDown()) {
      if (now >= nextRenewal_) renewWarmUp(now);
      return false;
    }
    timedOut_ = !isSaved && ofSteps_ != 0 && !hasStoodDown();
    if (ofSteps_ == 0) progress_->isComplete = !isSaved;
    stop(Fate::Save);
  }
  return !saved_.valid() || saved_.wait_for(milliseconds(0)) == std::future_status::ready;
}

void RemoteCapture::renewWarmUp(Clock::time_point now) {
  if (progress_->hasBegun || !progress_->isStepping.exchange(false)) return;
  coordinator_.withdraw(std::exchange(fromNow_, coordinator_.submit(request_)), Fate::Discard);
  nextRenewal_ = now + milliseconds(50);
}

void RemoteCapture::stop(Fate fate) {
  if (std::exchange(hasStopped_, true)) return;
  saved_ = coordinator_.withdraw(ofSteps_, fate);
  auto fromNow = coordinator_.withdraw(fromNow_, saved_.valid() ? Fate::Discard : fate);
  if (!saved_.valid()) saved_ = std::move(fromNow);
}

SavedPaths RemoteCapture::takePaths() {
  try {
    SavedPaths paths = saved_.valid() ? saved_.get() : SavedPaths();
    if (!paths.empty() || forwarder) return paths;
  } catch (const std::future_error&) {  // NOLINT(bugprone-empty-catch): the same as no paths
  }
  throw std::runtime_error("the process could not save the window; see its stderr");
}

}  // namespace autoprof
