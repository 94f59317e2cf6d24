#include "capture/source_setup.h"

#include <utility>

#include "record/forwarder.h"
#include "record/threads.h"
#include "sources/cuda/cuda.h"
#include "sources/outside_tool.h"
#include "support/log.h"

namespace autoprof {

void SourceSetup::connectOutsideTool() {
  if (outsideTool()) forwarder = makeNvtxForwarder().release();
  if (!forwarder) return;
  coordinator_.addSource(makeProfilerBracket());
  coordinator_.addSource(makeWindowRange());
}

void SourceSetup::provideFor(const Options& options) {
  if (forwarder && (options.activities.mem || options.activities.heap)) {
    sayOnce("memory is not tracked under an outside tool, as autoprof writes no files there");
  }
  if (forwarder) return;
  if ((options.activities.mem || options.activities.heap) && !memory_) {
    auto source = makeMemorySource(onFailure_);
    memory_ = source.get();
    coordinator_.addSource(std::move(source));
  }
  provideGpuFor(options);
  if (options.activities.mem && hasGpuSource_ && !std::exchange(hasDeviceMemorySource_, true)) {
    coordinator_.addSource(makeDeviceMemorySource());
  }
  const bool wantsNvtx = options.activities.nvtx || !options.nvtxStep.empty();
  if (wantsNvtx && std::exchange(nvtxStepGlob_, options.nvtxStep) != options.nvtxStep) {
    listenToNvtx(options.nvtxStep, *this);
  }
}

void SourceSetup::provideGpuFor(const Options& options) {
  const bool isWanted = !forwarder && (options.activities.gpu || options.activities.mem);
  if (!isWanted || wantsGpuSource_.exchange(true)) return;
  coordinator_.addSource(makeCuptiSource(options));
  hasGpuSource_ = true;
}

void SourceSetup::trackMemoryFor(const Options& process) {
  if (process.activities.mem || process.activities.heap) provideFor(process);
  if (memory_) memory_->trackAlways(process);
}

uint64_t SourceSetup::beginStep(std::optional<int64_t> number) {
  Lane* lane = recordingLane();
  return lane ? steps_.begin(*lane, {kDefaultKind, nullptr, {}, true, number}) : 0;
}

void SourceSetup::endStep(uint64_t step) {
  if (Lane* lane = recordingLane()) steps_.end(*lane, step);
}

}  // namespace autoprof
