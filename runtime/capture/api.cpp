// The runtime's side of autoprof.h.

#include <string>

#include "autoprof/autoprof.h"
#include "capture/hooks.h"
#include "capture/lifecycle.h"
#include "capture/profiler.h"
#include "options/bad_value.h"
#include "record/ranges.h"
#include "record/recorder.h"
#include "record/scope.h"
#include "record/switches.h"
#include "record/threads.h"
#include "support/format.h"
#include "support/text.h"

using namespace autoprof;

struct autoprof_capture {
  Coordinator::RequestId request = 0;
  SavedPaths paths;
};

namespace {

thread_local const char* lastError = "";

std::string_view kindOrDefault(const char* kind) {
  return kind && *kind ? kind : kDefaultKind;
}

/// A copy that lives as long as the process, so that no caller has to free it or hurry.
const char* keep(std::string_view text) {
  return siteNamed(text).name.data();
}

/// As `guarded`, for a body that checks the user's input.
template <class Body>
bool succeeds(Body body) noexcept {
  return guarded([&] {
    try {
      body();
      return true;
    } catch (const BadValue& fault) {
      lastError = keep(fault.what());
      Profiler::get().reportBadValue(fault.what());
      return false;
    }
  });
}

template <class Body>
void withLane(Body body) noexcept {
  guarded([&] {
    if (Lane* lane = recordingLane()) body(*lane);
  });
}

StepAction toStepAction(autoprof_action action) {
  switch (action) {
    case AUTOPROF_ACTION_WARMUP:
      return StepAction::Warmup;
    case AUTOPROF_ACTION_RECORD:
      return StepAction::Record;
    case AUTOPROF_ACTION_RECORD_AND_SAVE:
      return StepAction::RecordAndSave;
    default:
      return StepAction::None;
  }
}

OptionLayer windowOverrides(const autoprof_option* options, size_t count) {
  OptionLayer overrides;
  for (size_t i = 0; options && i < count; ++i) {
    const OptionSpec& spec = requireOption(orEmpty(options[i].name));
    if (spec.scope != OptionSpec::Scope::Window) {
      throw BadValue(format(
          "{}={} holds for the whole process, not one capture; give it to autoprof_set_option",
          spec.name, quote(orEmpty(options[i].value))));
    }
    overrides.set(spec, orEmpty(options[i].value));
  }
  return overrides;
}

}  // namespace

int autoprof_set_option(const char* name, const char* value) {
  return succeeds([&] { Profiler::get().setOption(orEmpty(name), orEmpty(value)); }) ? 0 : -1;
}

const char* autoprof_get_option(const char* name) {
  const char* value = nullptr;
  succeeds([&] { value = keep(Profiler::get().option(orEmpty(name))); });
  return value;
}

const char* autoprof_last_error() {
  return lastError;
}

void autoprof_set_metadata(const char* key, const char* value) {
  guarded([&] {
    Profiler::get().changeSettings(
        [&](Settings& settings) { settings.metadata[std::string(orEmpty(key))] = orEmpty(value); });
  });
}

int autoprof_set_rank(int rank, int worldSize) {
  const bool isSet = succeeds([&] {
    if (rank < 0 || rank >= worldSize) {
      throw BadValue(format(
          "rank {} is not in a world of size {}; ranks count from 0, as in autoprof_set_rank(3, 4)",
          rank, worldSize));
    }
    Profiler::get().changeSettings([&](Settings& settings) { settings.rank = {rank, worldSize}; });
  });
  return isSet ? 0 : -1;
}

void autoprof_set_worker(const char* worker) {
  autoprof_set_option("worker", worker);
}

autoprof_token autoprof_range_begin(autoprof_site* site) {
  return isOn(Switch::Ranges) && site ? beginRange(site) : 0;
}

void autoprof_range_end(autoprof_token range) {
  if (range != 0) endRange(range);
}

void autoprof_range_push(const char* name) {
  guardedBriefly([&] { pushRange(kOwnDomain, orEmpty(name)); });
}

void autoprof_range_pop() {
  guardedBriefly([] { popRange(kOwnDomain); });
}

void autoprof_mark(const char* name) {
  if (isOn(Switch::Ranges)) guarded([&] { recordMark(kOwnDomain, orEmpty(name)); });
}

void autoprof_counter(const char* name, double value) {
  if (isOn(Switch::Ranges)) guarded([&] { recordCounter(orEmpty(name), value); });
}

int autoprof_is_recording() {
  return isOn(Switch::Ranges);
}

void autoprof_next_step(const char* kind) {
  withLane([&](Lane& lane) {
    Profiler::get().steps().next(lane, {kindOrDefault(kind), nullptr, {}, true, {}});
  });
}

void autoprof_finish_step(const char* kind) {
  withLane([&](Lane& lane) { Profiler::get().steps().finish(lane, kindOrDefault(kind)); });
}

autoprof_token autoprof_step_begin(const char* kind) {
  autoprof_token token = 0;
  withLane([&](Lane& lane) {
    token = beginScopedStep(lane, {kindOrDefault(kind), nullptr, {}, false, {}});
  });
  return token;
}

void autoprof_step_end(autoprof_token step) {
  autoprof_range_end(step);
}

void autoprof_set_step_counter(const char* kind, int64_t next) {
  guarded([&] { Profiler::get().steps().setCounter(kindOrDefault(kind), next); });
}

int64_t autoprof_get_step_counter(const char* kind) {
  return guarded([&] { return Profiler::get().steps().counter(kindOrDefault(kind)); });
}

void autoprof_pause_steps() {
  guarded([] { Profiler::get().steps().pause(); });
}

void autoprof_resume_steps() {
  guarded([] { Profiler::get().steps().resume(); });
}

void autoprof_set_schedule(autoprof_schedule_fn schedule, void* context) {
  const auto ask = [=](const StepPosition& step) {
    const Muted muted;
    return toStepAction(schedule(step.kind.c_str(), step.number, context));
  };
  guarded([&] { Profiler::get().setUserSchedule(schedule ? Schedule(ask) : Schedule()); });
}

void autoprof_set_trace_ready(autoprof_trace_ready_fn ready, void* context) {
  guarded([&] {
    Profiler::get().changeSettings([&](Settings& settings) {
      settings.traceReady = nullptr;
      if (ready)
        settings.traceReady = [=](const std::string& path) { ready(path.c_str(), context); };
    });
    // The callback is likely to use them.
    if (ready) finishBeforeCurrentStaticsDie();
  });
}

void autoprof_flush() {
  guarded([] { Profiler::get().coordinator().flush(); });
}

autoprof_capture* autoprof_capture_begin(const char* name, const autoprof_option* options,
                                         size_t optionCount) {
  autoprof_capture* capture = nullptr;
  succeeds([&] {
    const auto request = Profiler::get().beginCapture(name && *name ? name : "capture",
                                                      windowOverrides(options, optionCount));
    if (request != 0) capture = new autoprof_capture{request, {}};
  });
  return capture;
}

size_t autoprof_capture_end(autoprof_capture* capture) {
  if (!capture) return 0;
  return guarded([&] {
    auto saved = Profiler::get().coordinator().withdraw(capture->request, Coordinator::Fate::Save);
    if (saved.valid() && !Worker::isWorkerThread()) capture->paths = saved.get();
    return capture->paths.size();
  });
}

const char* autoprof_capture_path(const autoprof_capture* capture, size_t index) {
  return capture && index < capture->paths.size() ? capture->paths[index].c_str() : nullptr;
}

void autoprof_capture_free(autoprof_capture* capture) {
  if (!capture) return;
  guarded([&] {
    const std::unique_ptr<autoprof_capture> owned(capture);
    Profiler::get().coordinator().withdraw(owned->request, Coordinator::Fate::Save);
  });
}
