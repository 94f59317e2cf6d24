#include "sources/memory/open_steps.h"

#include <algorithm>

namespace autoprof::memory {

std::vector<int64_t> OpenSteps::Step::growthOfUsedSpaces() const {
  const auto last =
      std::find_if(growth.rbegin(), growth.rend(), [](int64_t bytes) { return bytes != 0; });
  return {growth.begin(), last.base()};
}

bool OpenSteps::begin(const Step& step) {
  constexpr size_t kMostOpen = 256;
  const bool hasRoom = steps_.size() < kMostOpen;
  if (!hasRoom) steps_.pop_front();
  steps_.push_back(step);
  choose(actingThread_);
  return hasRoom;
}

std::optional<OpenSteps::Step> OpenSteps::end(uint64_t id) {
  const auto open =
      std::find_if(steps_.begin(), steps_.end(), [&](const Step& step) { return step.id == id; });
  if (open == steps_.end()) return std::nullopt;
  const Step ended = *open;
  steps_.erase(open);
  choose(actingThread_);
  return ended;
}

void OpenSteps::keepOnly(uint32_t oldThreadId, uint32_t newThreadId) {
  const auto isOthers = [&](const Step& step) { return step.threadId != oldThreadId; };
  // A thread without a step of its own goes on working for the newest.
  if (std::all_of(steps_.begin(), steps_.end(), isOthers)) return;
  steps_.remove_if(isOthers);
  for (Step& step : steps_) step.threadId = newThreadId;
  choose(newThreadId);
}

void OpenSteps::retract(Space space, int64_t bytes, uint64_t event) {
  for (Step* step : acting_) {
    if (event >= step->firstEvent) step->growth[space] -= bytes;
  }
}

void OpenSteps::choose(uint32_t threadId) {
  actingThread_ = threadId;
  acting_.clear();
  const auto addStepsOf = [&](uint32_t owner) {
    for (Step& step : steps_) {
      if (step.threadId == owner) acting_.push_back(&step);
    }
  };
  addStepsOf(threadId);
  if (acting_.empty() && !steps_.empty()) addStepsOf(steps_.back().threadId);
  current_ = acting_.empty() ? 0 : acting_.back()->key;
}

}  // namespace autoprof::memory
