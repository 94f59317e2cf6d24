#pragma once

#include <map>
#include <memory>
#include <string>

#include "host/profiler.h"

namespace autoprof {

/// A stretch of the run with options of its own, in which steps count from the start again. At its
/// end the options and the counters are as they were. One may run at a time.
/// Every call needs a RuntimeScope.
class ProfileScope {
 public:
  struct Request {
    OptionTexts options;
    std::map<std::string, std::string> metadata;
    std::shared_ptr<const ScheduleCallback> schedule;
  };

  /// Throws BadValue, and then changes nothing.
  ProfileScope(Profiler& profiler, Request request);

  /// Opens the window of a scope that chooses no steps. See profile_steps.h for the first step.
  void start(bool beginsStep);
  /// Closes its windows, without waiting for their files.
  void end(bool hasFailed);

  /// As in Settings::profile.
  uint64_t number() const { return number_; }

 private:
  void apply(Settings& settings) const;
  void restore(Settings& settings) const;
  bool recordsItself(const Settings& settings) const;
  void explain() const;

  Profiler& profiler_;
  const uint64_t number_;
  pid_t startedIn_ = 0;
  Request request_;
  std::shared_ptr<const Settings> outer_;
  std::map<StepKind*, StepCounter::State> outerCounters_;
  ClientId ownWindow_ = 0;
};

}  // namespace autoprof
