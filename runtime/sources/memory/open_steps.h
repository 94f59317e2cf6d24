#pragma once

#include <array>
#include <cstdint>
#include <list>
#include <optional>
#include <vector>

#include "model/memory.h"

namespace autoprof::memory {

/// Which step a change belongs to, and how much each has grown. A thread works for the steps that
/// it began itself, and without any, for those of the thread that began the newest.
class OpenSteps {
 public:
  struct Step {
    uint64_t id = 0;
    StepKey key = 0;
    uint32_t threadId = 0;
    uint64_t firstEvent = 0;
    uint64_t lastPeriodAtBegin = 0;
    std::array<int64_t, kFirstDeviceSpace + kMostDevices> growth{};  ///< by space

    std::vector<int64_t> growthOfUsedSpaces() const;
  };

  /// Returns false if so many are open that the oldest had to go, since each costs every change.
  bool begin(const Step& step);
  std::optional<Step> end(uint64_t id);
  /// For a forked child, whose one thread has a new id.
  void keepOnly(uint32_t oldThreadId, uint32_t newThreadId);

  /// Says whose changes come next.
  void actAs(uint32_t threadId) {
    if (threadId != actingThread_) choose(threadId);
  }
  /// The innermost, or 0.
  StepKey current() const { return current_; }
  void grow(Space space, int64_t bytes) {
    for (Step* step : acting_) step->growth[space] += bytes;
  }
  /// Takes back growth at the event, from the steps that had begun by then.
  void retract(Space space, int64_t bytes, uint64_t event);

 private:
  void choose(uint32_t threadId);

  std::list<Step> steps_;  ///< oldest first
  uint32_t actingThread_ = 0;
  std::vector<Step*> acting_;
  StepKey current_ = 0;
};

}  // namespace autoprof::memory
