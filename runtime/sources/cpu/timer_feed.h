#pragma once

#include <ctime>
#include <map>
#include <optional>

#include "sources/cpu/feed.h"

namespace autoprof::cpu {

/// Samples with a timer on each thread's CPU clock, where performance events are refused. There is
/// one at a time.
///
/// The timers send SIGURG. Programs seldom use it, and one that is left pending harms nobody.
class TimerFeed final : public Feed {
 public:
  /// Throws std::runtime_error if the program has a use for that signal.
  explicit TimerFeed(Nanos period);
  TimerFeed(const TimerFeed&) = delete;
  TimerFeed& operator=(const TimerFeed&) = delete;
  ~TimerFeed() override;

  Status read(std::vector<Event>& events) override;
  uint64_t threadsLeftOut() const override { return threadsLeftOut_; }
  bool reportsMappings() const override { return false; }

 private:
  /// Returns how many are new.
  uint64_t followThreads();
  std::optional<timer_t> startTimer(uint32_t threadId);

  Nanos period_;
  std::map<uint32_t, std::optional<timer_t>> timers_;  ///< by thread
  std::vector<Event> changes_;
  uint64_t threadsLeftOut_ = 0;
};

}  // namespace autoprof::cpu
