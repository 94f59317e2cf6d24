#include "capture/profiler.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <utility>

#include "capture/explain.h"
#include "capture/save.h"
#include "options/bad_value.h"
#include "options/values.h"
#include "record/chunk_log.h"
#include "record/forwarder.h"
#include "record/scope.h"
#include "record/threads.h"
#include "support/abandon.h"
#include "support/files.h"
#include "support/format.h"
#include "support/log.h"
#include "support/process.h"
#include "support/text.h"

namespace autoprof {
namespace {

void requireWritableDir(const OptionLayer& layer) {
  const auto dir = layer.texts.find("dir");
  if (dir == layer.texts.end() || forwarder) return;
  if (const auto fault = whyNotWritable(dir->second)) {
    throw BadValue(format(
        R"({}={} cannot be written: {}; name a folder that you may write to, as in "/tmp/traces")",
        layer.spelling == OptionLayer::Spelling::Variable ? variableName("dir") : "dir",
        quote(dir->second), *fault));
  }
}

[[noreturn]] void exitStrictly(const std::string& message) {
  say(message);
  // Not exit: the program may be half constructed, so its handlers must not run.
  std::fflush(nullptr);
  _exit(2);
}

bool asksForStrict(const OptionLayer& layer) {
  try {
    return layer.texts.count("strict") && parseFlag(layer.texts.at("strict"));
  } catch (const BadValue&) {
    return false;
  }
}

bool agreeOn(std::initializer_list<const char*> names, const Options& a, const Options& b) {
  return std::all_of(names.begin(), names.end(),
                     [&](const char* name) { return a.texts.at(name) == b.texts.at(name); });
}

bool choosesSameWindows(const Options& a, const Options& b) {
  return agreeOn({"steps", "schedule", "first_step"}, a, b) &&
         (!forwarder || agreeOn({"captures", "activities", "shapes"}, a, b));
}

}  // namespace

Profiler& Profiler::get() {
  static Profiler& profiler = *new Profiler;
  return profiler;
}

Profiler::Profiler() {
  checkStandardError();
  chooseClock();
  startThreadTracking();
  sources_.connectOutsideTool();

  processDefaults_.set(requireOption("worker"), programName());
  processDefaults_.set(requireOption("run_id"), defaultRunId());
  processDefaults_.set(requireOption("dir"), requireOption("dir").defaultText);
  std::vector<std::string> warnings;
  environment_ = readEnvironment(warnings);
  for (const std::string& warning : warnings) say(warning);

  Settings settings;
  settings.rank = launcherRank();
  try {
    settings.options = resolve(api_);
    requireWritableDir(environment_);
  } catch (const BadValue& fault) {
    if (asksForStrict(environment_)) exitStrictly(fault.what());
    say(std::string(fault.what()) + "; the program runs unprofiled");
    isUnprofiled_ = true;
    environment_.texts.clear();
    settings.options = resolve(api_);
  }
  install(std::move(settings));
}

Options Profiler::resolve(const OptionLayer& api, const OptionLayer& overrides) const {
  return resolveOptions({&processDefaults_, &environment_, &api, &overrides});
}

void Profiler::install(Settings settings) {
  const bool isLeftOut = isUnprofiled_ || settings.whyLeftOut();
  const std::shared_ptr<const Settings> old = isLeftOut == isLeftOut_ ? settings_ : nullptr;
  isLeftOut_ = isLeftOut;
  settings_ = std::make_shared<const Settings>(std::move(settings));
  const Options& options = settings_->options;
  setLogCapacity(static_cast<size_t>(options.bufferMb) << 20U);
  steps_.setFirstNumber(options.firstStep);
  setDumpPlan(planDumps(*settings_));
  coordinator_.configure(settings_);
  if (!isLeftOut_ && hasSomethingToRecord()) sources_.provideFor(options);
  // A client that wants the GPU attaches CUPTI then, but NVTX cannot be joined later.
  if (!isLeftOut_ && (options.triggers.any() || options.listens)) {
    sources_.provideFor(flightRecorderOptions(options));
  }
  sources_.trackMemoryFor(isLeftOut_ ? Options() : options);

  if (!old || !choosesSameWindows(old->options, options)) replaceRequests();
  if (!old ||
      !agreeOn({"trigger", "keep_steps", "activities", "shapes", "group_by_shape", "native_stacks"},
               old->options, options)) {
    replaceFlightRecorder();
  }
  if (!old || !agreeOn({"listen", "token_file"}, old->options, options)) listen();
}

void Profiler::replaceFlightRecorder() {
  if (flightRecorder_ != 0) {
    coordinator_.withdraw(std::exchange(flightRecorder_, 0), Coordinator::Fate::Discard);
  }
  if (isLeftOut_ || !settings_->options.triggers.any()) return;
  if (forwarder) {
    sayOnce("trigger is ignored under an outside tool, as autoprof writes no files there");
  } else {
    flightRecorder_ = coordinator_.submit(flightRecorderRequest());
  }
}

void Profiler::listen() {
  if (!isLeftOut_ && !hasFinished_ && settings_->options.listens) {
    if (!server_) server_ = new ControlServer(forClients());
    server_->listen(settings_->options);
  } else if (server_) {
    server_->stopListening();
  }
}

ControlledProcess Profiler::forClients() {
  const auto settings = [this] {
    const std::lock_guard lock(mutex_);
    return settings_;
  };
  const auto optionsForWindow = [this](const OptionLayer& overrides) {
    std::unique_lock lock(mutex_);
    Options options = resolve(api_, overrides);
    // A library's constructor holds the loader's lock, and may be waiting for ours.
    lock.unlock();
    sources_.provideGpuFor(options);
    coordinator_.lookForLibraries();
    lock.lock();
    sources_.provideFor(options);
    return options;
  };
  return {coordinator_, steps_, settings, optionsForWindow};
}

void Profiler::saveFailure(const MemorySnapshot& snapshot, const Losses& losses) {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<const Settings> settings = settings_;
  const int64_t number = failureCount_++;
  lock.unlock();
  std::string stem = saveFailureSnapshot(snapshot, losses, number, *settings);
  if (settings->options.triggers.oom) {
    coordinator_.saveLastSteps("the time before an allocation failed", std::move(stem));
  }
}

bool Profiler::hasSomethingToRecord() const {
  const Options& options = settings_->options;
  return userSchedule_ || !options.steps.empty() || options.schedule || !options.captures.empty();
}

void Profiler::replaceRequests() {
  using Fate = Coordinator::Fate;
  const Options& options = settings_->options;
  std::vector<Request> wanted;
  if (!isLeftOut_ && userSchedule_) {
    wanted.push_back({userSchedule_, "the schedule callback", nullptr, true});
  } else if (!isLeftOut_) {
    wanted = requestsFrom(options);
  }

  for (auto& [id, old] : std::exchange(standingRequests_, {})) {
    const auto isSameWholeRun = [&old = old](const Request& request) {
      return old.isWholeRun && request.isWholeRun && old.isFallback == request.isFallback;
    };
    if (const auto same = std::find_if(wanted.begin(), wanted.end(), isSameWholeRun);
        same != wanted.end()) {
      wanted.erase(same);
      standingRequests_.emplace(id, std::move(old));
    } else if (isLeftOut_ || old.isFallback) {
      coordinator_.withdraw(id, Fate::Discard);
    } else {
      // A program that overrules a variable at its start has no use for a trace of start-up.
      coordinator_.withdraw(id, Fate::SaveIfItHasSteps);
    }
  }
  for (Request& request : wanted) {
    const Coordinator::RequestId id = coordinator_.submit(request);
    standingRequests_.emplace(id, std::move(request));
  }

  forwardingAlways_.clear();
  if (forwarder && !isLeftOut_ && !hasSomethingToRecord() && options.activities.cpu) {
    if (options.shapes) forwardingAlways_.emplace_back(Switch::Shapes);
    forwardingAlways_.emplace_back(Switch::Ranges);
  }
}

void Profiler::setOption(std::string_view name, std::string_view value) {
  const std::lock_guard lock(mutex_);
  const OptionSpec& spec = requireOption(name);
  OptionLayer api = api_;
  api.set(spec, value);
  Settings settings = *settings_;
  settings.options = resolve(api);
  if (spec.name == "dir") requireWritableDir(api);
  api_ = std::move(api);
  install(std::move(settings));
}

std::string Profiler::option(std::string_view name) {
  const std::lock_guard lock(mutex_);
  return settings_->options.texts.at(std::string(requireOption(name).name));
}

void Profiler::changeSettings(const std::function<void(Settings&)>& change) {
  const std::lock_guard lock(mutex_);
  Settings settings = *settings_;
  change(settings);
  install(std::move(settings));
}

void Profiler::setUserSchedule(Schedule schedule) {
  const std::lock_guard lock(mutex_);
  userSchedule_ = std::move(schedule);
  if (!isLeftOut_ && userSchedule_) sources_.provideFor(settings_->options);
  replaceRequests();
}

void Profiler::reportBadValue(const std::string& message) {
  const std::lock_guard lock(mutex_);
  if (settings_->options.strict) exitStrictly(message);
  sayOnce(message);
}

Coordinator::RequestId Profiler::beginCapture(std::string_view name, const OptionLayer& overrides) {
  const std::lock_guard lock(mutex_);
  auto options = std::make_shared<const Options>(resolve(api_, overrides));
  requireWritableDir(overrides);
  captureWasAsked_ = true;
  if (isLeftOut_ || hasStoodDown()) return 0;
  sources_.provideFor(*options);
  return coordinator_.submit({nullptr, std::string(name), std::move(options)});
}

Coordinator::RequestId Profiler::beginMarkedCapture(std::string_view name) {
  const std::lock_guard lock(mutex_);
  const std::vector<std::string>& globs = settings_->options.captures;
  if (isLeftOut_ || globs.empty()) return 0;
  if (capturesSeen_.find(name) == capturesSeen_.end()) capturesSeen_.emplace(name);
  return matchesAnyGlob(globs, name) ? coordinator_.submit({nullptr, std::string(name), nullptr})
                                     : 0;
}

void Profiler::finishAtExit() {
  {
    const std::lock_guard lock(mutex_);
    if (std::exchange(hasFinished_, true)) return;
  }
  // Without the lock, which a trace-ready callback may need.
  const Coordinator::Outcome outcome = coordinator_.finish();
  if (server_) server_->finish();
  if (!hasStoodDown()) removeNeedlessDump();
  const std::lock_guard lock(mutex_);
  // A forked child was asked for nothing itself, and a failure has been told already.
  if (isForkedChild_ || isUnprofiled_ || hasStoodDown()) return;
  explainMissingWindows(*settings_, {hasSomethingToRecord() || captureWasAsked_, outcome,
                                     steps_.describe(), capturesSeen_, rules_.unused()});
}

void Profiler::lockForFork() {
  mutex_.lock();
  if (server_) server_->lockForFork();
  steps_.lockForFork();
  coordinator_.lockForFork();
  rules_.mutexForFork().lock();
  lockThreadsForFork();
  lockSwitchesForFork();
  lockSitesForFork();
  lockLogForFork();
}

void Profiler::unlockAfterFork(bool inChild) {
  inChild ? unlockLogInChild() : unlockLogInParent();
  unlockSitesAfterFork();
  unlockSwitchesAfterFork();
  unlockThreadsAfterFork(inChild);
  rules_.mutexForFork().unlock();
  inChild ? coordinator_.unlockInChild() : coordinator_.unlockInParent();
  steps_.unlockAfterFork();
  if (server_ && inChild) {
    server_->abandonInChild();
    abandon(std::exchange(server_, nullptr));
    // Not at once, as most children only go on to exec.
    steps_.beforeNextStep([this] {
      const std::lock_guard lock(mutex_);
      listen();
    });
  }
  if (server_) server_->unlockInParent();
  isForkedChild_ |= inChild;
  mutex_.unlock();
}

}  // namespace autoprof
