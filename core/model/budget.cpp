#include "model/budget.h"

#include <algorithm>

#include "model/events.h"
#include "support/text.h"

namespace autoprof {
namespace {

struct CauseNames {
  std::string_view key;
  std::string_view title;
};

constexpr CauseNames kNames[kCauseCount] = {{"gpu_gemm", "GPU: matrix products"},
                                            {"gpu_attention", "GPU: attention"},
                                            {"gpu_convolution", "GPU: convolutions"},
                                            {"gpu_elementwise", "GPU: elementwise"},
                                            {"gpu_reduction", "GPU: reductions"},
                                            {"gpu_other", "GPU: other kernels"},
                                            {"communication", "Exposed communication"},
                                            {"copy", "Copies"},
                                            {"host", "Host, while the GPU waits"},
                                            {"launch", "Launches"},
                                            {"input", "Input"},
                                            {"thread_wait", "Waiting for threads"},
                                            {"rank_wait", "Waiting for ranks"},
                                            {"core_wait", "Waiting for a core"},
                                            {"blocked", "Blocked"},
                                            {"between_steps", "Between steps"},
                                            {"unknown", "Unknown"}};

template <class Times>
void addEach(Times& times, const Times& more) {
  for (const auto& [key, time] : more) times[key] += time;
}

}  // namespace

bool isNoRange(std::string_view name) {
  return name.empty() || startsWith(name, kOwnStepName);
}

bool lacksGpuWork(const Losses& losses, uint64_t keptWork) {
  const uint64_t lost =
      std::max({losses.countOf("gpu_launches"), losses.countOf("gpu_records_over_cap"),
                losses.countOf("gpu_records_dropped")});
  return lost > keptWork / 20;
}

std::string_view keyOf(Cause cause) {
  return kNames[static_cast<size_t>(cause)].key;
}

std::vector<std::pair<std::string_view, Nanos>> Budget::Part::sortedRanges() const {
  std::vector<std::pair<std::string_view, Nanos>> sorted(ranges.begin(), ranges.end());
  std::stable_sort(sorted.begin(), sorted.end(),
                   [](const auto& a, const auto& b) { return a.second > b.second; });
  return sorted;
}

Nanos Budget::timeOf(Cause cause) const {
  const auto part = parts.find(cause);
  return part == parts.end() ? 0 : part->second.time;
}

Nanos Budget::hidden() const {
  Nanos time = 0;
  for (const auto& [cause, part] : parts) time += part.hidden;
  return time;
}

std::string_view Budget::titleOf(Cause cause) const {
  return cause == Cause::Host && !hasGpuWork ? "Work on the CPU"
                                             : kNames[static_cast<size_t>(cause)].title;
}

std::vector<Cause> Budget::sortedCauses() const {
  std::vector<Cause> causes;
  for (const auto& [cause, part] : parts) {
    if (part.time > 0) causes.push_back(cause);
  }
  std::stable_sort(causes.begin(), causes.end(),
                   [&](Cause a, Cause b) { return timeOf(a) > timeOf(b); });
  return causes;
}

void Budget::add(const Budget& later) {
  total += later.total;
  steps += later.steps;
  hasGpuWork |= later.hasGpuWork;
  stepsOverlap |= later.stepsOverlap;
  for (const auto& [cause, more] : later.parts) {
    Part& part = parts[cause];
    part.time += more.time;
    part.hidden += more.hidden;
    addEach(part.ranges, more.ranges);
    for (const auto& [name, range] : more.within) {
      const auto [known, isNew] = part.within.try_emplace(name, range);
      if (!isNew) known->second.time += range.time;
    }
  }
  addEach(functions, later.functions);
  for (const auto& [remedy, more] : later.gains) addEach(gains[remedy], more);
  hostSlack += later.hostSlack;
}

void Budget::distrustGpuPauses() {
  for (const Cause cause : {Cause::Host, Cause::Launch, Cause::Input, Cause::Blocked}) {
    const auto part = parts.extract(cause);
    if (!part) continue;
    parts[Cause::Unknown].time += part.mapped().time;
    addEach(parts[Cause::Unknown].ranges, part.mapped().ranges);
  }
  functions.clear();
  gains.erase(Remedy::RemoveSync);
}

}  // namespace autoprof
