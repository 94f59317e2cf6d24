#pragma once

#include <optional>
#include <string>

#include "capture/coordinator.h"
#include "capture/steps.h"
#include "sources/memory/memory.h"
#include "sources/nvtx/nvtx.h"

namespace autoprof {

/// Connects the sources that this build has to the coordinator, each when it is first needed.
class SourceSetup final : private StepListener {
 public:
  SourceSetup(Coordinator& coordinator, Steps& steps, FailureHandler onFailure)
      : coordinator_(coordinator), steps_(steps), onFailure_(std::move(onFailure)) {}

  /// Under an outside tool, sends it all ranges from now on. Call once, before anything records.
  void connectOutsideTool();
  /// For windows to come that have these options.
  void provideFor(const Options& options);
  /// The part of that which loads libraries. It alone may be called with no lock.
  void provideGpuFor(const Options& options);
  /// Tracks memory from now on if the process's options ask for it, windows or not.
  void trackMemoryFor(const Options& process);

 private:
  uint64_t beginStep(std::optional<int64_t> number) override;
  void endStep(uint64_t step) override;

  Coordinator& coordinator_;
  Steps& steps_;
  FailureHandler onFailure_;
  MemorySource* memory_ = nullptr;
  std::atomic<bool> wantsGpuSource_{false};
  std::atomic<bool> hasGpuSource_{false};
  bool hasDeviceMemorySource_ = false;
  std::optional<std::string> nvtxStepGlob_;
};

}  // namespace autoprof
