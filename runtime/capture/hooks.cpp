// The runtime's side of abi.h.
#include "capture/hooks.h"

#include "capture/profiler.h"
#include "record/ranges.h"
#include "record/scope.h"
#include "record/switches.h"
#include "record/threads.h"

namespace autoprof {
namespace {

void leaveStep(uint64_t step) {
  Profiler::get().steps().end(*threadState.lane, step);
}

void leaveCapture(uint64_t request) {
  Profiler::get().coordinator().withdraw(request, Coordinator::Fate::Save);
}

autoprof_token enterCapture(Lane& lane, const Site& site, const Description& description) {
  autoprof_token scope = 0;
  if (!isInScope(lane, &site) && hasRoomForScope(lane)) {
    if (const auto request = Profiler::get().beginMarkedCapture(site.name)) {
      scope = enterScope(lane, &site, leaveCapture, request);
    }
  }
  const autoprof_token range =
      isOn(Switch::Ranges) ? beginDescribedRange(lane, site, description) : 0;
  return scope != 0 ? scope : range;
}

autoprof_describer* describe(autoprof_site* site) noexcept {
  // A step's describer may choose its kind, and so matters even while nothing is recorded.
  const bool isWanted = site->type != AUTOPROF_SITE_RANGE || isOn(Switch::Ranges);
  return isWanted ? startDescribing() : nullptr;
}

[[gnu::noinline]] autoprof_token enterSlowly(autoprof_site* moduleSite,
                                             const autoprof_describer* describer) noexcept {
  return guarded([&]() -> autoprof_token {
    const Description description = describer ? finishDescribing() : Description{};
    Lane* lane = recordingLane();
    if (!lane) return 0;
    const Site& site = resolveSite(*moduleSite);
    std::string_view kind = description.kind.empty() ? site.name : description.kind;
    if (kind.empty()) kind = kDefaultKind;

    switch (moduleSite->type) {
      case AUTOPROF_SITE_RANGE:
        return beginDescribedRange(*lane, site, description);
      case AUTOPROF_SITE_CAPTURE:
        return enterCapture(*lane, site, description);
      case AUTOPROF_SITE_STEP:
        return beginScopedStep(*lane, {kind, &site, description.shapes, false, {}});
      case AUTOPROF_SITE_STEP_BEGIN:
      case AUTOPROF_SITE_STEP_END:
        Profiler::get().steps().next(*lane, {kind, &site, description.shapes, true, {}});
        return 0;
      default:
        return 0;
    }
  });
}

autoprof_token enter(autoprof_site* site, autoprof_describer* describer) noexcept {
  if (site->type >= AUTOPROF_KEEP_FRAME) return answerFrameRequest(*site);
  const autoprof_token token = describer ? finishDescribingAndBegin(*site) : 0;
  return token != 0 ? token : enterSlowly(site, describer);
}

autoprof_token takeCheckpoint() noexcept {
  return guarded(
      [] { return threadState.lane ? checkpoint(*threadState.lane) : kEmptyCheckpoint; });
}

void declareRules(const char* rules) noexcept {
  guarded([&] {
    Profiler& profiler = Profiler::get();
    for (const std::string& kind : profiler.rules().declare(rules ? rules : "")) {
      Lane* lane = recordingLane();
      if (!lane || profiler.steps().anySeen(kind)) continue;
      profiler.steps().next(*lane, {kind, nullptr, {}, true, {}});
    }
  });
}

}  // namespace

autoprof_token beginScopedStep(Lane& lane, const Steps::Step& step) {
  const Site* identity = &siteNamed(step.kind);
  if (isInScope(lane, identity) || !hasRoomForScope(lane)) return 0;
  const StepId id = Profiler::get().steps().begin(lane, step);
  return id == 0 ? 0 : enterScope(lane, identity, leaveStep, id);
}

}  // namespace autoprof

void autoprof_attach_v1(autoprof_module* module) {
  using namespace autoprof;
  guarded([&] {
    Profiler::get();
    module->range_begin = beginRange;
    module->range_end = endRange;
    module->describe = describe;
    module->enter = enter;
    module->leave = endRange;
    module->checkpoint = takeCheckpoint;
    module->unwind = endRange;
    module->declare_rules = declareRules;
    addModule(*module);
  });
}

void autoprof_detach_v1(autoprof_module* module) {
  autoprof::guarded([&] {
    autoprof::removeModule(*module);
    autoprof::Describer::forgetAddresses();
  });
}
