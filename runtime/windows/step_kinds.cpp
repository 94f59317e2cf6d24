#include "windows/step_kinds.h"

#include <algorithm>
#include <vector>

#include "log/loss_counts.h"
#include "support/format.h"
#include "support/log.h"
#include "support/mutex.h"
#include "support/text.h"

namespace autoprof {
namespace {

constexpr size_t kMostKinds = 4096;

Mutex addMutex;
std::atomic<StepKind*> newest{nullptr};
std::atomic<size_t> kindCount{0};
std::atomic<bool> hasRefusedKind{false};

StepKind* findKind(std::string_view name) {
  const Site* site = findSiteNamed(name);
  return site ? site->stepKind.load(std::memory_order_acquire) : nullptr;
}

StepKind* addKind(std::string_view name) {
  const Site& site = siteNamed(name);
  // The table of sites had no memory for it.
  if (site.name != name) throw std::bad_alloc();
  return stepKindAt(site);
}

}  // namespace

StepKind* stepKindAt(const Site& site) {
  const std::lock_guard lock(addMutex);
  if (StepKind* known = site.stepKind) return known;
  auto* kind = new StepKind(site);
  kind->next = newest;
  newest = kind;
  ++kindCount;
  return site.stepKind = kind;
}

StepKind* stepKindNamed(std::string_view name) {
  if (StepKind* kind = findKind(name)) return kind;
  if (kindCount < kMostKinds) return addKind(name);
  countLoss(Loss::TooManyKinds);
  if (!hasRefusedKind.exchange(true)) {
    const CriticalSection section;
    say(
        format("the program has over {} kinds of steps, so those of {} and of later kinds do not "
               "count; give all steps of one loop the same kind",
               kMostKinds, quote(name)));
  }
  return nullptr;
}

void reserveStepKind(std::string_view name) {
  if (!name.empty()) addKind(name);
}

StepKind* firstStepKind() {
  return newest;
}

std::string describeSteps() {
  constexpr size_t kMostNamed = 5;
  std::vector<std::pair<std::string_view, StepCounter::State>> kinds;
  for (const StepKind* kind = newest; kind; kind = kind->next) {
    const StepCounter::State state = kind->counter.state();
    if (state.seen > 0) kinds.emplace_back(kind->name(), state);
  }
  // The most frequent are named, and of equals the oldest.
  std::reverse(kinds.begin(), kinds.end());
  std::stable_sort(kinds.begin(), kinds.end(),
                   [](const auto& a, const auto& b) { return a.second.seen > b.second.seen; });
  const size_t others = kinds.size() - std::min(kinds.size(), kMostNamed);
  kinds.resize(kinds.size() - others);
  std::sort(kinds.begin(), kinds.end(),
            [](const auto& a, const auto& b) { return a.first < b.first; });

  std::string text;
  for (const auto& [name, steps] : kinds) {
    if (!text.empty()) text += others == 0 && name == kinds.back().first ? " and " : ", ";
    text += steps.seen == 1 ? format("1 step of {} ({})", quote(name), steps.last)
                            : format("{} steps of {} ({}-{})", steps.seen, quote(name), steps.first,
                                     steps.last);
  }
  if (others == 0) return text;
  return format("{} and steps of {}{} more kinds", text, hasRefusedKind ? "over " : "", others);
}

void resetStepKindsInChild() {
  addMutex.resetInChild();
  for (StepKind* kind = newest; kind; kind = kind->next) kind->counter.revoke();
}

}  // namespace autoprof
