#pragma once

#include <deque>

#include "log/switches.h"
#include "sources/source.h"
#include "sources/torch/torch.h"
#include "windows/backend.h"

namespace autoprof {

/// Hands ranges and windows to an outside NVTX tool, which records them itself.
class ToolBackend final : public Backend {
 public:
  explicit ToolBackend(Sources& sources);

  bool writesFiles() const override { return false; }
  void connectSources(const Options& window) override;
  void configure(const Settings& settings) override;
  /// The tool would keep the ranges of a warm-up.
  void onPrepare(Window& /*window*/) override {}
  void onOpen(Window& window) override;
  bool onStep(bool /*isInWindow*/) override { return wantsEveryStep(); }
  bool wantsEveryStep() const override { return isOn(Switch::Ranges); }
  SavedPaths save(Window& /*window*/, const Options& /*options*/,
                  const Settings& /*settings*/) override {
    return {};
  }

 private:
  /// With no windows to come, the tool gets the whole run.
  std::unique_ptr<std::deque<Demand>> wholeRun_;
  std::unique_ptr<torch::OperatorDemand> wholeRunOperators_;
};

}  // namespace autoprof
