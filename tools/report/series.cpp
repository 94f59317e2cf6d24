#include "report/series.h"

#include <map>
#include <numeric>

#include "report/spread.h"
#include "support/text.h"

namespace autoprof {
namespace {

Series emptySeries(std::string_view name, size_t size) {
  const std::vector<Nanos> zeros(size);
  return {name, false, Category::Range, 0, zeros, zeros, zeros};
}

void addShare(Series& series, size_t slot, const Profile::Share& share) {
  series.count += share.count;
  series.cpuSelf[slot] += share.cpuSelf;
  series.cpuTotal[slot] += share.cpuTotal;
  series.gpuSelf[slot] += share.gpuSelf;
}

}  // namespace

std::vector<uint32_t> ownSteps(const Profile& profile) {
  const std::string prefix = std::string(kOwnStepName) + '#';
  std::vector<uint32_t> own;
  for (uint32_t i = 0; i < profile.steps().size(); ++i) {
    if (startsWith(profile.steps()[i].name, prefix)) own.push_back(i);
  }
  if (own.empty()) {
    own.resize(profile.steps().size());
    std::iota(own.begin(), own.end(), 0);
  }
  return own;
}

StepSeries::StepSeries(const Profile& profile, OtherKinds otherKinds)
    : profile_(profile), slots_(profile.steps().size(), kNoSlot) {
  const std::vector<uint32_t> own = ownSteps(profile);
  const auto& all = profile.steps();
  for (size_t i = 0; i < own.size() && steps_.size() < kMostSteps; ++i) {
    if (all[own[i]].cut || own[i] >= profile.stepsWithShares()) continue;
    const size_t next = i + 1 < own.size() ? own[i + 1] : all.size();
    size_t step = own[i];
    const Nanos end = all[step].start + all[step].duration;
    do {
      if (step == own[i] || otherKinds == OtherKinds::All || all[step].start < end)
        slots_[step] = static_cast<uint32_t>(steps_.size());
      ++step;
    } while (step < next && !all[step].beginsTrace);
    steps_.push_back(own[i]);
    endsWindow_.push_back(step == all.size() || all[step].beginsTrace);
  }
}

void StepSeries::addShares(Series& series, const Profile::StepShares& shares,
                           const Profile::StepShares& gapShares) const {
  for (const auto& [step, share] : shares) {
    if (slots_[step] != kNoSlot) addShare(series, slots_[step], share);
  }
  if (gapShares.empty()) return;

  Series gaps = emptySeries({}, size());
  for (const auto& [step, share] : gapShares) {
    if (slots_[step] != kNoSlot && !endsWindow_[slots_[step]]) addShare(gaps, slots_[step], share);
  }
  // What follows a window's last step is not part of the window, so the usual stands in for it.
  size_t gapCount = 0;
  for (const auto times : {&Series::cpuSelf, &Series::cpuTotal, &Series::gpuSelf}) {
    std::vector<Nanos> known;
    for (size_t slot = 0; slot < size(); ++slot) {
      if (!endsWindow_[slot]) known.push_back((gaps.*times)[slot]);
    }
    gapCount = known.size();
    const Nanos usual = spreadOf(std::move(known)).median;
    for (size_t slot = 0; slot < size(); ++slot)
      (series.*times)[slot] += endsWindow_[slot] ? usual : (gaps.*times)[slot];
  }
  if (gapCount > 0) series.count += gaps.count * size() / gapCount;
}

void StepSeries::forEach(const std::function<void(const Series&)>& visit) const {
  std::map<std::string_view, std::vector<const Profile::Range*>> byName;
  for (const Profile::Range* range : profile_.ranges()) byName[range->name].push_back(range);
  for (const auto& [name, ranges] : byName) {
    Series series = emptySeries(name, size());
    series.category = ranges.front()->category;
    for (const Profile::Range* range : ranges) {
      if (steps_.empty()) {
        addShare(series, 0, {range->count, range->cpuTotal, range->cpuSelf, range->gpuSelf});
      } else {
        addShares(series, range->shares, range->gapShares);
      }
    }
    visit(series);
  }
  for (const Profile::Work& work : profile_.work()) {
    Series series = emptySeries(work.name, size());
    series.isGpuWork = true;
    if (steps_.empty()) {
      addShare(series, 0, {work.durations.count(), 0, 0, work.total});
    } else {
      addShares(series, work.shares, work.gapShares);
    }
    visit(series);
  }
}

}  // namespace autoprof
