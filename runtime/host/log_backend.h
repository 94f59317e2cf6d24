#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "log/switches.h"
#include "sources/source.h"
#include "windows/backend.h"
#include "windows/rules.h"

namespace autoprof {

/// Records to the log, and saves windows as files.
class LogBackend final : public Backend, private SourceHost {
 public:
  using FailureHandler = std::function<void(const MemorySnapshot&)>;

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
  void endStepsAt(const std::string& glob);

  std::unique_ptr<Demand> rangesForSteps_;
  std::unique_ptr<Demand> modulesOutsideWindows_;
  uint64_t beginStep(std::optional<int64_t> number) override;
  void endStep(uint64_t step) override;
  void saveFailure(const MemorySnapshot& snapshot) override { onFailure_(snapshot); }

  Sources& sources_;
  const Rules& rules_;
  FailureHandler onFailure_;
  std::vector<SourceFactory*> factories_ = sourceFactories();  ///< null once each has made its own
};

}  // namespace autoprof
