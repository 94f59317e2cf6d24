#pragma once

#include <optional>
#include <string>

#include "capture/coordinator.h"
#include "capture/steps.h"
#include "sources/nvtx/nvtx.h"

namespace autoprof {

/// Connects the sources that this build has to the coordinator, each when it is first needed.
class SourceSetup final : private StepListener {
 public:
  SourceSetup(Coordinator& coordinator, Steps& steps) : coordinator_(coordinator), steps_(steps) {}

  /// Under an outside tool, sends it all ranges from now on. Call once, before anything records.
  void connectOutsideTool();
  /// For windows to come that have these options.
  void provideFor(const Options& options);

 private:
  uint64_t beginStep(std::optional<int64_t> number) override;
  void endStep(uint64_t step) override;

  Coordinator& coordinator_;
  Steps& steps_;
  bool hasGpuSource_ = false;
  std::optional<std::string> nvtxStepGlob_;
};

}  // namespace autoprof
