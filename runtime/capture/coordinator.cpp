#include "capture/coordinator.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "capture/signal_handlers.h"
#include "record/forwarder.h"
#include "record/loss_counts.h"
#include "record/page_supply.h"
#include "record/scope.h"
#include "support/abandon.h"
#include "support/format.h"
#include "support/log.h"
#include "support/text.h"

namespace autoprof {
namespace {

std::string announcement(const Window::Identity& window, const Request& request) {
  if (window.isWholeRun) return "recording the whole run";
  if (!window.followsSteps) return "recording capture " + quote(window.kind);
  return format("recording from step {} of {}, for {}", window.number, quote(window.kind),
                request.name);
}

}  // namespace

void Coordinator::configure(std::shared_ptr<const Settings> settings) {
  const std::lock_guard lock(mutex_);
  settings_ = std::move(settings);
  const Options& options = settings_->options;
  const bool records = !forwarder && !settings_->whyLeftOut();
  catchSignalsFor(records ? options.triggers : Triggers(), options.maxTriggers);
}

void Coordinator::addSource(std::unique_ptr<Source> source) {
  const std::lock_guard lock(mutex_);
  sources_.push_back(std::move(source));
}

Coordinator::RequestId Coordinator::submit(Request request) {
  const std::lock_guard lock(mutex_);
  const RequestId id = ++lastRequestId_;
  const bool opensNow = !request.schedule;
  if (request.callsUser) callsUser_ = true;
  requests_[id].request = std::move(request);
  if (opensNow) openUnscheduled(id);
  return id;
}

bool Coordinator::hasSaved(RequestId id) {
  const std::lock_guard lock(mutex_);
  const auto found = requests_.find(id);
  return found != requests_.end() && found->second.saved.valid();
}

std::future<SavedPaths> Coordinator::withdraw(RequestId id, Fate fate) {
  lookForLibraries();
  const std::lock_guard lock(mutex_);
  for (Live& live : windows_) {
    if (live.request != id) continue;
    const bool saves =
        fate == Fate::Save || (fate == Fate::SaveIfItHasSteps && live.window->hasSteps());
    end(live, saves ? Fate::Save : Fate::Discard);
  }
  sweep();
  const auto standing = requests_.extract(id);
  return standing ? std::move(standing.mapped().saved) : std::future<SavedPaths>();
}

void Coordinator::saveSlowStep(const FlightRecorder& recorder, const FlightRecorder::Slow& slow) {
  const int64_t most = settings_->options.maxTriggers;
  if (outcome_.slowSteps++ == most) {
    say(format("max_triggers={} is reached, so later slow steps are only counted", most));
  }
  if (outcome_.slowSteps <= most && !hasStoodDown()) {
    auto window = recorder.windowFor(slow);
    window->close(false);
    finisher_->save(std::move(window), orProcessOptions(nullptr), settings_);
  } else if (slow.step.duration > outcome_.worstUnsavedTime) {
    outcome_.worstUnsavedTime = slow.step.duration;
    outcome_.worstUnsaved = describeSlowStep(slow.step, *slow.kind);
  }
}

void Coordinator::saveLastSteps(std::string title, std::string pathStem) {
  std::unique_lock lock(mutex_);
  const auto live = std::find_if(windows_.begin(), windows_.end(),
                                 [](const Live& live) { return live.recorder != nullptr; });
  if (live == windows_.end() || ++outcome_.failures > settings_->options.maxTriggers) return;
  auto window = live->recorder->lastSteps(std::move(title), std::move(pathStem));
  window->close(false);
  const std::shared_ptr<const Settings> settings = settings_;
  const std::shared_ptr<const Options> options = orProcessOptions(nullptr);
  lock.unlock();
  finisher_->saveUrgently(std::move(window), options, settings);
}

void Coordinator::lookForLibraries() {
  std::unique_lock lock(mutex_);
  // NOLINTNEXTLINE(modernize-loop-convert): sources may be added while the lock is open.
  for (size_t i = 0; i < sources_.size(); ++i) {
    Source& source = *sources_[i];
    lock.unlock();
    source.lookForLibraries();
    lock.lock();
  }
}

bool Coordinator::beginStep(const StepPosition& position, StepId step) {
  std::unique_lock lock(mutex_);
  for (const RequestId id : std::exchange(reopenAtNextStep_, {})) {
    if (requests_.count(id)) openUnscheduled(id);
  }
  for (const auto& source : sources_) source->onStep();
  renewSignalHandlers();

  // By id, not by iterator: requests may come and go while the lock is open.
  for (auto next = requests_.begin(); next != requests_.end();) {
    const RequestId id = next->first;
    const Request& request = next->second.request;
    if (request.callsUser) {
      const Schedule schedule = request.schedule;
      lock.unlock();
      const StepAction action = schedule(position);
      lock.lock();
      if (requests_.count(id)) apply(id, action, position, step);
    } else if (request.schedule) {
      apply(id, request.schedule(position), position, step);
    }
    next = requests_.upper_bound(id);
  }

  bool anyOpen = false;
  for (Live& live : windows_) {
    if (hasStoodDown()) {
      end(live, Fate::Discard);
    } else if (live.recorder) {
      live.recorder->beginStep(position, step);
      anyOpen = true;
    } else if (live.window->isOpen()) {
      live.window->noteStep(position.kind);
      anyOpen = true;
    }
  }
  sweep();
  for (const auto& source : sources_) source->onStepBegun(position.kind, position.number, step);
  return anyOpen;
}

void Coordinator::apply(RequestId id, StepAction action, const StepPosition& position,
                        StepId step) {
  const auto current = std::find_if(windows_.begin(), windows_.end(), [&](const Live& live) {
    return live.request == id && live.kind == &position.kind && !live.hasAllSteps;
  });
  Live* live = current == windows_.end() ? nullptr : &*current;
  const bool records = action == StepAction::Record || action == StepAction::RecordAndSave;
  if (live && !records && (action == StepAction::None || live->window->isOpen())) {
    takeNoMoreSteps(*live);
    live = nullptr;
  }
  if (!live && action != StepAction::None) live = prepare(id, &position.kind);

  if (live && records) {
    if (!live->window->isOpen()) {
      dropFallbacks(live->options.get());
      open(*live, {position.kind, position.number, true});
    }
    live->window->takeStep(position.number);
    live->openSteps.push_back(step);
    live->hasAllSteps = action == StepAction::RecordAndSave;
  } else if (action == StepAction::RecordAndSave && finisher_->isSwamped()) {
    ++outcome_.skippedWindows;
    countLoss(Loss::WindowSkipped);
  }
  sweep();
}

void Coordinator::endStep(StepId step) {
  const std::lock_guard lock(mutex_);
  for (const auto& source : sources_) source->onStepEnded(step);
  for (Live& live : windows_) {
    const auto slow = live.recorder ? live.recorder->endStep(step) : std::nullopt;
    if (slow) saveSlowStep(*live.recorder, *slow);
    auto& steps = live.openSteps;
    steps.erase(std::remove(steps.begin(), steps.end(), step), steps.end());
    if (live.hasAllSteps && steps.empty()) end(live, Fate::Save);
  }
  sweep();
}

void Coordinator::counterWentBack(const std::string& kind) {
  const std::lock_guard lock(mutex_);
  for (Live& live : windows_) {
    if (live.kind == &kind) takeNoMoreSteps(live);
  }
  sweep();
}

Coordinator::Live* Coordinator::prepare(RequestId id, const std::string* kind) {
  const Request& request = requests_.at(id).request;
  const std::shared_ptr<const Options>& own = request.options;
  // After exit has saved the windows, only a Capture, which waits for its files, can have any.
  if ((isFinished_ && !own) || hasStoodDown() || finisher_->isSwamped()) return nullptr;
  // The flight recorder uses the same few pages again and again.
  if (!forwarder && !request.rolls) startPageSupply();
  auto window = std::make_shared<Window>(
      request.rolls ? std::make_shared<const Options>(flightRecorderOptions(settings_->options))
                    : orProcessOptions(own),
      sources_);
  return &windows_.emplace_back(Live{std::move(window), id, own, kind, {}, false});
}

void Coordinator::open(Live& live, Window::Identity identity) {
  Standing& standing = requests_.at(live.request);
  if (standing.request.rolls) {
    live.window->open(std::move(identity), LogHold::Form::Rolling);
    live.recorder = std::make_unique<FlightRecorder>(*live.window, settings_->options);
    return;
  }
  identity.isRemote = standing.request.isRemote;
  standing.gotWindow = outcome_.anyWindowOpened = true;
  if (!standing.request.isFallback && !orProcessOptions(live.options)->quiet) {
    say(announcement(identity, standing.request));
  }
  live.window->open(std::move(identity));
}

void Coordinator::openUnscheduled(RequestId id) {
  const Request& request = requests_.at(id).request;
  // An outside tool cannot take back what it was given.
  if (request.isFallback && forwarder) return;
  const int64_t number = request.isWholeRun ? 0 : captureCounts_[request.name]++;
  if (Live* live = prepare(id, nullptr)) {
    open(*live, {request.name, number, false, request.isWholeRun});
  } else if (finisher_->isSwamped()) {
    ++outcome_.skippedWindows;
    countLoss(Loss::WindowSkipped);
  } else if (isFinished_ && !hasStoodDown()) {
    sayOnce(quote(request.name) + " is not recorded, as it began after exit had saved the windows");
  }
}

void Coordinator::takeNoMoreSteps(Live& live) {
  live.hasAllSteps = true;
  if (live.openSteps.empty()) end(live, Fate::Save);
}

void Coordinator::end(Live& live, Fate fate) {
  if (fate == Fate::Save && live.window->isOpen() && !live.recorder) {
    requests_.at(live.request).saved = live.window->saved.get_future();
    live.window->close(isFinished_ && live.window->identity().followsSteps);
    finisher_->save(std::move(live.window), orProcessOptions(live.options), settings_);
  } else {
    finisher_->discard(std::move(live.window));
  }
}

void Coordinator::dropFallbacks(const Options* options) {
  for (Live& live : windows_) {
    if (!live.window || live.options.get() != options) continue;
    if (!requests_.at(live.request).request.isFallback) continue;
    end(live, Fate::Discard);
    requests_.erase(live.request);
  }
}

void Coordinator::sweep() {
  const auto hasEnded = [](const Live& live) { return !live.window; };
  windows_.erase(std::remove_if(windows_.begin(), windows_.end(), hasEnded), windows_.end());
}

std::shared_ptr<const Options> Coordinator::orProcessOptions(
    const std::shared_ptr<const Options>& own) const {
  return own ? own : std::shared_ptr<const Options>(settings_, &settings_->options);
}

void Coordinator::flush() {
  finisher_->waitUntilIdle();
}

Coordinator::Outcome Coordinator::finish() {
  lookForLibraries();
  std::unique_lock lock(mutex_);
  isFinished_ = true;
  for (Live& live : windows_) end(live, Fate::Save);
  sweep();
  for (const auto& [id, standing] : requests_) {
    const Request& request = standing.request;
    const bool fellBack = request.hasFallback && outcome_.anyWindowOpened;
    if (request.schedule && !standing.gotWindow && !fellBack && !request.isRemote) {
      outcome_.unreached.push_back(request.name);
    }
  }
  Outcome outcome = outcome_;
  lock.unlock();
  flush();
  return outcome;
}

void Coordinator::lockForFork() {
  mutex_.lock();
  for (const auto& source : sources_) source->beforeFork();
}

void Coordinator::unlockInParent() {
  for (const auto& source : sources_) source->afterForkInParent();
  mutex_.unlock();
}

void Coordinator::unlockInChild() {
  for (const auto& source : sources_) source->afterForkInChild();
  forgetTerminationGuardsInChild();
  RequestId recorder = 0;
  for (Live& live : windows_) {
    live.window->stopRecordingRanges();
    // Not at once, as most children only go on to exec.
    const Request& request = requests_.at(live.request).request;
    // The flight recorder cannot wait, as a child with no steps may crash too; but CUDA must.
    if (request.rolls && !settings_->options.activities.gpuAskedByName) {
      recorder = live.request;
    } else if (request.isWholeRun || request.rolls) {
      reopenAtNextStep_.push_back(live.request);
    }
  }
  for (auto next = requests_.begin(); next != requests_.end();) {
    // The parent's writer would never make it ready.
    next->second.saved = {};
    next = next->second.request.isRemote ? requests_.erase(next) : std::next(next);
  }
  std::move(windows_.begin(), windows_.end(), std::back_inserter(parentsWindows_));
  windows_.clear();
  abandon(std::exchange(finisher_, new Finisher(rules_)));
  outcome_ = {};
  if (recorder != 0) openUnscheduled(recorder);
  mutex_.unlock();
}

}  // namespace autoprof
