#include "host/log_backend.h"

#include <utility>

#include "host/abrupt_exit.h"
#include "host/signal_handlers.h"
#include "host/steps.h"
#include "log/page_supply.h"
#include "log/threads.h"
#include "sources/cuda/cuda.h"
#include "support/text.h"
#include "windows/save.h"
#include "windows/step_kinds.h"

namespace autoprof {

void LogBackend::connectSources(const Options& window) {
  const Activities& activities = window.activities;
  if ((activities.mem || activities.heap) && !memory_) {
    auto source = makeMemorySource(onFailure_);
    memory_ = source.get();
    sources_.add(std::move(source));
  }
  if ((activities.gpu || activities.mem) && !std::exchange(hasGpuSource_, true)) {
    sources_.add(makeCuptiSource(window));
  }
  if (activities.mem && !std::exchange(hasDeviceMemorySource_, true)) {
    sources_.add(makeDeviceMemorySource());
  }
  if (activities.nvtx || !window.nvtxStep.empty()) {
    const Site* glob = &siteNamed(window.nvtxStep);
    if (std::exchange(nvtxStepGlob_, glob) != glob) listenToNvtx(window.nvtxStep, *this);
  }
}

void LogBackend::configure(const Settings& settings) {
  const Options& options = settings.options;
  const bool mayRecord = settings.mayRecord();
  setLogCapacity(static_cast<size_t>(options.bufferMb) << 20U);
  setDumpPlan(planDumps(settings));
  catchSignalsFor(mayRecord ? options.triggers : Triggers(), options.maxTriggers);
  if (memory_) memory_->trackAlways(mayRecord ? options : Options());
}

void LogBackend::onPrepare(Window& window) {
  // The flight recorder uses the same few pages again and again.
  if (!window.isRolling()) startPageSupply();
  // Recording through the warm-up registers sites, and shows how much memory to get ready.
  beginLogWarmup();
  window.demandRanges();
}

void LogBackend::onOpen(Window& window) {
  if (window.isRolling()) return;
  const Window::Identity& identity = window.identity();
  if (!identity.isAwaited && !identity.isRemote) warnIfAbruptExitIsLikely();
  window.keepUntilSaved(std::make_shared<TerminationGuard>(identity.isWholeRun));
}

bool LogBackend::onStep(bool isInWindow) {
  renewSignalHandlers();
  if (isInWindow && hasUnsavedWindows()) startPageSupply();
  return isInWindow;
}

SavedPaths LogBackend::save(Window& window, const Options& options, const Settings& settings) {
  std::vector<std::string>& notes = window.collected().losses.notes;
  for (const std::string& rule : rules_.unused()) {
    notes.push_back("the rule " + quote(rule) + " selected nothing that ran while recording");
  }
  if (options.shapes && !Describer::anyShapesSeen()) {
    notes.emplace_back(
        "shapes is on, but none were compiled into the ranges that ran; compile with "
        "-fplugin-arg-autoprof-shapes");
  }
  return saveWindow(window, options, settings);
}

uint64_t LogBackend::beginStep(std::optional<int64_t> number) {
  Lane* lane = recordingLane();
  return lane ? beginForeignStep(*lane, {kDefaultKind, nullptr, {}, number}) : 0;
}

void LogBackend::endStep(uint64_t step) {
  if (Lane* lane = recordingLane()) autoprof::endStep(*lane, static_cast<autoprof_token>(step));
}

}  // namespace autoprof
