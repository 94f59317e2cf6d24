#pragma once

#include <optional>
#include <string>

#include "sources/memory/memory.h"
#include "sources/nvtx/nvtx.h"
#include "windows/backend.h"
#include "windows/rules.h"

namespace autoprof {

/// Records to the log, and saves windows as files.
class LogBackend final : public Backend, private StepListener {
 public:
  LogBackend(Sources& sources, const Rules& rules, FailureHandler onFailure)
      : sources_(sources), rules_(rules), onFailure_(std::move(onFailure)) {}

  bool writesFiles() const override { return true; }
  void connectSources(const Options& window) override;
  void configure(const Settings& settings) override;
  void onPrepare(Window& window) override;
  void onOpen(Window& window) override;
  bool onStep(bool isInWindow) override;
  bool wantsEveryStep() const override { return false; }
  SavedPaths save(Window& window, const Options& options, const Settings& settings) override;

 private:
  uint64_t beginStep(std::optional<int64_t> number) override;
  void endStep(uint64_t step) override;

  Sources& sources_;
  const Rules& rules_;
  FailureHandler onFailure_;
  MemorySource* memory_ = nullptr;
  bool hasGpuSource_ = false;
  bool hasDeviceMemorySource_ = false;
  const Site* nvtxStepGlob_ = nullptr;
};

}  // namespace autoprof
