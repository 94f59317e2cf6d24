// The runtime's side of autoprof.h.

#include <string>

#include "autoprof/autoprof.h"
#include "host/idle_steps.h"
#include "host/lifecycle.h"
#include "host/open_steps.h"
#include "host/profiler.h"
#include "host/schedule_callback.h"
#include "host/steps.h"
#include "log/ranges.h"
#include "log/recorder.h"
#include "log/scope.h"
#include "log/switches.h"
#include "log/threads.h"
#include "options/bad_value.h"
#include "support/format.h"
#include "support/text.h"

using namespace autoprof;

struct autoprof_capture {
  ClientId client = 0;
  SavedPaths paths;
};

namespace {

thread_local const char* lastError = "";

const char* kindOrDefault(const char* kind) {
  return kind && *kind ? kind : kDefaultKind.data();
}

/// A copy that lives as long as the process, so that no caller has to free it or hurry.
const char* keep(std::string_view text) {
  return siteNamed(text).name.data();
}

/// As `guarded`, for a body that checks the user's input. Only that can be the caller's failure:
/// one of autoprof's own must not change what the program does.
template <class Body>
bool isAccepted(Body body) noexcept {
  bool isBad = false;
  guarded([&] {
    try {
      body();
    } catch (const BadValue& fault) {
      isBad = true;
      lastError = keep(fault.what());
      Profiler::get().reportBadValue(fault.what());
    }
  });
  return !isBad;
}

template <class Body>
[[gnu::noinline]] void withLane(Body body) noexcept {
  guardedBriefly([&] {
    if (Lane* lane = recordingLane()) body(*lane);
  });
}

/// A wrapper such as autoprof::Step is a function of its own only in unoptimised code, which has
/// frame pointers. Elsewhere that register may hold anything, so only a place just up the stack is
/// read.
__attribute__((no_sanitize("address", "thread"))) const void* returnAddressOfWrapper(
    void* ownFrame) {
  constexpr uintptr_t kLargestWrapperFrame = 512;
  const auto* const* wrapperFrame = *static_cast<const void* const* const*>(ownFrame);
  const uintptr_t distance =
      reinterpret_cast<uintptr_t>(wrapperFrame) - reinterpret_cast<uintptr_t>(ownFrame);
  return distance <= kLargestWrapperFrame && distance % sizeof(void*) == 0 ? wrapperFrame[1]
                                                                           : nullptr;
}

/// Programs have always been able to end a range and a step with either function.
[[gnu::always_inline]] inline void end(autoprof_token token) {
  if (!isStepToken(token)) {
    if (token != 0) endRange(token);
  } else if (!tryEndApiStep(token)) {
    withLane([token](Lane& lane) { endStep(lane, token); });
  }
}

OptionLayer windowOverrides(const autoprof_option* options, size_t count) {
  OptionLayer overrides;
  for (size_t i = 0; options && i < count; ++i) {
    setWindowOption(overrides, orEmpty(options[i].name), orEmpty(options[i].value),
                    "autoprof_set_option");
  }
  return overrides;
}

}  // namespace

int autoprof_set_option(const char* name, const char* value) {
  const bool isSet = isAccepted([&] {
    Profiler::get().setOptions({{std::string(orEmpty(name)), std::string(orEmpty(value))}});
  });
  return isSet ? 0 : -1;
}

const char* autoprof_get_option(const char* name) {
  const char* value = "";
  const bool isKnown = isAccepted([&] {
    const std::string known(requireOption(orEmpty(name)).name);
    value = keep(Profiler::get().settings()->options.texts.at(known));
  });
  return isKnown ? value : nullptr;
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
  const bool isSet = isAccepted([&] {
    if (rank < 0 || rank >= worldSize) {
      throw BadValue(format(
          "rank {} is not in a world of size {}; ranks count from 0, as in autoprof_set_rank(3, 4)",
          rank, worldSize));
    }
    Profiler::get().setRank({rank, worldSize});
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
  end(range);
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
  if (tryNextStep(kindOrDefault(kind))) return;
  withLane([kind](Lane& lane) { nextStep(lane, {kindOrDefault(kind)}); });
}

void autoprof_finish_step(const char* kind) {
  withLane([&](Lane& lane) { finishStep(lane, kindOrDefault(kind)); });
}

autoprof_token autoprof_step_begin(const char* kind) {
  const CallSite caller{__builtin_return_address(0), callerFrame(),
                        returnAddressOfWrapper(__builtin_frame_address(0))};
  autoprof_token token = tryBeginApiStep(kindOrDefault(kind), caller);
  if (token != 0) return token;
  withLane([&](Lane& lane) { token = beginApiStep(lane, {kindOrDefault(kind)}, caller); });
  return token;
}

void autoprof_step_end(autoprof_token step) {
  end(step);
}

void autoprof_set_step_counter(const char* kind, int64_t next) {
  guardedBriefly([&] { setStepCounter(kindOrDefault(kind), next); });
}

int64_t autoprof_get_step_counter(const char* kind) {
  return guardedBriefly([&] { return stepCounter(kindOrDefault(kind)); });
}

void autoprof_pause_steps() {
  pauseSteps();
}

void autoprof_resume_steps() {
  resumeSteps();
}

void autoprof_set_schedule(autoprof_schedule_fn schedule, void* context) {
  guarded([&] {
    const auto callback = scheduleOf(schedule, context);
    Profiler::get().changeSettings([&](Settings& settings) { settings.schedule = callback; });
  });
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
  guarded([] { Profiler::get().finisher().waitUntilIdle(); });
}

autoprof_capture* autoprof_capture_begin(const char* name, const autoprof_option* options,
                                         size_t optionCount) {
  autoprof_capture* capture = nullptr;
  isAccepted([&] {
    const ClientId client = Profiler::get().beginCapture(name && *name ? name : "capture",
                                                         windowOverrides(options, optionCount));
    if (client != 0) capture = new autoprof_capture{client, {}};
  });
  return capture;
}

size_t autoprof_capture_end(autoprof_capture* capture) {
  if (!capture) return 0;
  return guarded([&] {
    const PendingSave saved =
        Profiler::get().lockWindows()->remove(capture->client, Disposition::Save);
    if (saved) capture->paths = Profiler::get().finisher().waitFor(*saved);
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
    Profiler::get().lockWindows()->remove(owned->client, Disposition::Save);
  });
}
