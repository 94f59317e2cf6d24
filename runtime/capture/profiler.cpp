#include "capture/profiler.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <utility>

#include "capture/save.h"
#include "options/bad_value.h"
#include "options/values.h"
#include "record/chunk_log.h"
#include "record/forwarder.h"
#include "record/scope.h"
#include "record/threads.h"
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

std::string quotedList(const std::set<std::string, std::less<>>& names) {
  std::string text;
  for (const std::string& name : names) text += (text.empty() ? "" : ", ") + quote(name);
  return text;
}

bool choosesSameWindows(const Options& a, const Options& b) {
  const auto same = [&](const char* name) { return a.texts.at(name) == b.texts.at(name); };
  return same("steps") && same("schedule") && same("first_step") &&
         (!forwarder || (same("captures") && same("activities") && same("shapes")));
}

}  // namespace

Profiler& Profiler::get() {
  static Profiler& profiler = *new Profiler;
  return profiler;
}

Profiler::Profiler() {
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
  const bool keepsRequests = settings_ && isLeftOut == isLeftOut_ &&
                             choosesSameWindows(settings_->options, settings.options);
  isLeftOut_ = isLeftOut;
  settings_ = std::make_shared<const Settings>(std::move(settings));
  const Options& options = settings_->options;
  setLogCapacity(static_cast<size_t>(options.bufferMb) << 20U);
  steps_.setFirstNumber(options.firstStep);
  coordinator_.configure(settings_);
  if (!isLeftOut_ && hasSomethingToRecord()) sources_.provideFor(options);
  sources_.trackMemoryFor(isLeftOut_ ? Options() : options);
  if (!keepsRequests) replaceRequests();
}

void Profiler::saveFailure(const MemorySnapshot& snapshot, const Losses& losses) {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<const Settings> settings = settings_;
  const int64_t number = failureCount_++;
  lock.unlock();
  saveFailureSnapshot(snapshot, losses, number, *settings);
}

bool Profiler::hasSomethingToRecord() const {
  const Options& options = settings_->options;
  return userSchedule_ || !options.steps.empty() || options.schedule || !options.captures.empty();
}

void Profiler::replaceRequests() {
  using Fate = Coordinator::Fate;
  for (const auto& [id, fate] : std::exchange(standingRequests_, {})) {
    coordinator_.withdraw(id, isLeftOut_ ? Fate::Discard : fate);
  }
  forwardingAlways_.clear();
  if (isLeftOut_) return;

  const Options& options = settings_->options;
  if (userSchedule_) {
    standingRequests_.emplace_back(
        coordinator_.submit({userSchedule_, "the schedule callback", nullptr, true}), Fate::Save);
    return;
  }
  for (Request& request : requestsFrom(options)) {
    // A window over the whole run that is called off has only start-up in it.
    const Fate fate = request.schedule ? Fate::Save : Fate::Discard;
    standingRequests_.emplace_back(coordinator_.submit(std::move(request)), fate);
  }
  if (forwarder && !hasSomethingToRecord() && options.activities.cpu) {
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
  if (isLeftOut_) return 0;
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
  const std::lock_guard lock(mutex_);
  // A forked child was asked for nothing itself, and a failure has been told already.
  if (!isForkedChild_ && !isUnprofiled_ && !hasStoodDown()) explain(outcome);
}

void Profiler::explain(const Coordinator::Outcome& outcome) {
  const Options& options = settings_->options;
  if (!hasSomethingToRecord() && !captureWasAsked_) {
    for (const char* name : {"only_workers", "only_ranks"}) {
      const std::string& text = options.texts.at(name);
      if (forwarder || text == requireOption(name).defaultText) continue;
      say(format(
          R"({}={} has nothing to record, as no steps were chosen; add AUTOPROF_STEPS="5:8")", name,
          quote(text)));
    }
    return;
  }
  if (const auto reason = settings_->whyLeftOut()) {
    if (!options.quiet) say("nothing was recorded: " + *reason);
    return;
  }

  const std::string seen = steps_.describe();
  if (seen.empty() && !options.nvtxStep.empty()) {
    say(format(R"(nvtx_step={} matched no NVTX range; AUTOPROF_STEPS="all" shows their names)",
               quote(options.nvtxStep)));
  }
  for (const std::string& request : outcome.unreached) {
    say(request + " was never reached: the run had " +
        (seen.empty() ? "no steps; mark one with [[autoprof::step]] and compile with "
                        "-fplugin=libautoprof.so, call autoprof_next_step"
                      : seen + "; choose among those") +
        R"(, or write AUTOPROF_STEPS="all")");
  }
  const auto matches = [&](const auto& name) { return matchesAnyGlob(options.captures, name); };
  if (!options.captures.empty() &&
      std::none_of(capturesSeen_.begin(), capturesSeen_.end(), matches)) {
    say(format("captures={} matched no call: {}", quote(options.texts.at("captures")),
               capturesSeen_.empty() ? "no function marked [[autoprof::capture]] ran"
                                     : "those that ran are " + quotedList(capturesSeen_)));
  }
  if (outcome.skippedWindows > 0) {
    say(
        format("{} windows were skipped, as they came faster than they could be saved; "
               "ask for fewer",
               outcome.skippedWindows));
  }
}

void Profiler::lockForFork() {
  mutex_.lock();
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
  isForkedChild_ |= inChild;
  mutex_.unlock();
}

}  // namespace autoprof
