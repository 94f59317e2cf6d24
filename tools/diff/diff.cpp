#include "diff/diff.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <stdexcept>
#include <utility>

#include "report/jobs.h"
#include "report/phrases.h"
#include "report/report.h"
#include "report/series.h"
#include "support/format.h"
#include "support/text.h"
#include "write/text_table.h"

namespace autoprof {
namespace {

// Two runs differ in clock speed and memory layout by more than their own steps do. So a change
// counts only from these shares of its row, and of a step's CPU or GPU time.
constexpr double kSmallestChange = 0.05;
constexpr double kSmallestOfStep = 0.01;
constexpr double kSmallestOfGpu = 0.005;
constexpr Nanos kSmallestTime = 1000;
constexpr size_t kFewestSteps = 3;

/// The time that something takes in a step.
struct Typical {
  Spread spread;
  size_t steps = 0;  ///< in which it occurs
};

/// A time for each step, added over the ranks.
class Samples {
 public:
  void add(const std::vector<Nanos>& times) {
    sums_.resize(std::max(sums_.size(), times.size()));
    for (size_t step = 0; step < times.size(); ++step) sums_[step] += times[step];
  }

  /// What occurs only in some steps, as a checkpoint does, is shared out over all. Its median
  /// would be 0, however long it took.
  Typical typical(const std::vector<Nanos>& ranksOfStep) const {
    std::vector<Nanos> means;
    for (size_t step = 0; step < sums_.size(); ++step) {
      if (sums_[step] > 0) means.push_back(sums_[step] / ranksOfStep[step]);
    }
    const size_t steps = means.size();
    if (steps < ranksOfStep.size()) {
      const double share = static_cast<double>(steps) / static_cast<double>(ranksOfStep.size());
      for (Nanos& mean : means) mean = partOf(mean, share);
    }
    return {spreadOf(std::move(means)), steps};
  }

 private:
  std::vector<Nanos> sums_;
};

struct Row {
  Samples total;
  Samples self;
  uint64_t count = 0;
  bool setsPace = false;  ///< unlike a wait or a background thread, which grow when others shrink
};
using Rows = std::map<std::string, Row, std::less<>>;

/// All processes of one side that have one role and kind of step.
struct Group {
  TraceInfo info;
  bool hasSteps = false;
  bool lostEvents = false;
  std::set<int> ranks;
  std::vector<Nanos> ranksOfStep;
  Row step;
  Samples betweenSteps;
  Samples gpu;
  Rows ranges;
  Rows kernels;
  std::map<std::pair<std::string, std::string>, double> metrics;  ///< by range and name
  size_t stepsWithMetrics = 0;

  void add(const Process& process);
  void add(const Series& series, const Clues& clues);
  std::string label() const {
    return printable(info.stepKind.empty() ? info.worker
                                           : info.worker + ' ' + quote(info.stepKind));
  }
};

/// From the end of each step to the start of the next. The usual pause stands in for the one after
/// a window.
std::vector<Nanos> pausesAfter(const std::vector<uint32_t>& steps, const Profile& profile) {
  const auto& all = profile.steps();
  std::vector<Nanos> pauses;
  for (size_t i = 1; i < steps.size(); ++i) {
    const auto earlier = all.begin() + steps[i - 1];
    const auto later = all.begin() + steps[i];
    if (std::none_of(earlier + 1, later + 1, [](const auto& step) { return step.beginsTrace; }))
      pauses.push_back(std::max<Nanos>(later->start - earlier->start - earlier->duration, 0));
  }
  pauses.resize(steps.size(), spreadOf(pauses).median);
  return pauses;
}

void Group::add(const Process& process) {
  ranks.insert(process.info.rank);
  const Profile& profile = process.detail->profile;
  const StepSeries series(profile, StepSeries::OtherKinds::Nested);
  ranksOfStep.resize(std::max(ranksOfStep.size(), series.size()));
  for (size_t slot = 0; slot < series.size(); ++slot) ++ranksOfStep[slot];
  hasSteps |= !series.steps().empty();
  lostEvents |= std::any_of(process.findings.begin(), process.findings.end(),
                            [](const Finding& finding) { return finding.kind == "lost_events"; });

  std::vector<Nanos> times;
  for (const uint32_t index : series.steps()) times.push_back(profile.steps()[index].duration);
  if (times.empty()) times.push_back(process.recorded);
  step.total.add(times);
  step.count += times.size();
  step.setsPace = true;
  betweenSteps.add(pausesAfter(series.steps(), profile));
  series.forEach([&](const Series& row) { add(row, process.detail->clues); });

  // A range's metrics are not kept by step, so they include those of steps that were cut.
  const auto isOwn = [](const auto& other) { return startsWith(other.name, kOwnStepName); };
  stepsWithMetrics +=
      std::max<size_t>(std::count_if(profile.steps().begin(), profile.steps().end(), isOwn), 1);
  for (const Profile::Range* range : profile.ranges()) {
    for (const auto& [name, amount] : range->metrics) metrics[{range->name, name}] += amount;
  }
}

void Group::add(const Series& series, const Clues& clues) {
  if (series.category == Category::Step && startsWith(series.name, kOwnStepName)) {
    step.self.add(series.cpuSelf);
    return;
  }
  if (series.count == 0) return;
  Row& row = (series.isGpuWork ? kernels : ranges)[std::string(series.name)];
  row.count += series.count;
  row.total.add(series.isGpuWork ? series.gpuSelf : series.cpuTotal);
  row.self.add(series.isGpuWork ? series.gpuSelf : series.cpuSelf);
  if (series.isGpuWork) {
    row.setsPace = !isCollectiveKernel(series.name);
    if (row.setsPace) gpu.add(series.gpuSelf);
  } else {
    const Purpose purpose = purposeOf(series.name, series.category);
    row.setsPace |= purpose == Purpose::Work && clues.of(series.name).drives;
  }
}

std::vector<Group> readSide(const std::string& path, std::vector<std::string>& notes) {
  std::vector<Group> groups;
  ReportSettings settings;
  settings.onProcess = [&](const Process& process) {
    auto group = std::find_if(groups.begin(), groups.end(), [&](const Group& known) {
      return playSameRole(known.info, process.info);
    });
    if (group == groups.end()) {
      group = groups.emplace(groups.end());
      group->info = process.info;
    }
    group->add(process);
  };
  for (const UnreadFile& unread : readReport({path}, settings).unread)
    notes.push_back("Left out: " + unread.reason);
  // It would pass any gate.
  if (std::all_of(groups.begin(), groups.end(), [](const Group& group) {
        return !group.hasSteps && group.ranges.empty() && group.kernels.empty();
      })) {
    throw std::runtime_error(
        format("{} has no steps, ranges or kernels to compare; record it again", quote(path)));
  }
  if (std::any_of(groups.begin(), groups.end(),
                  [](const Group& group) { return group.lostEvents; }))
    notes.push_back(quote(path) + " lacks events, so some of its figures are too low.");
  return groups;
}

class Judge {
 public:
  Judge(const Group& before, const Group& after, std::optional<double> failOver)
      : before_(before),
        after_(after),
        failOver_(failOver),
        step_(changeOf(before.step.total, after.step.total)) {}

  Comparison compare() const {
    Comparison comparison;
    comparison.worker = after_.info.worker;
    comparison.stepKind = after_.info.stepKind;
    comparison.stepsBefore = before_.hasSteps ? before_.ranksOfStep.size() : 0;
    comparison.stepsAfter = after_.hasSteps ? after_.ranksOfStep.size() : 0;
    const Nanos ofStep = floorOf(step_, kSmallestOfStep);
    const Nanos ofGpu = floorOf(changeOf(before_.gpu, after_.gpu), kSmallestOfGpu);
    comparison.step =
        rowOf(before_.hasSteps ? "step" : "whole trace", before_.step, after_.step, 0);
    comparison.ranges = rowsOf(before_.ranges, after_.ranges, ofStep);
    comparison.kernels = rowsOf(before_.kernels, after_.kernels, ofGpu);
    comparison.metrics = metricChanges();
    return comparison;
  }

  /// What the rows do not show, or why they may mislead.
  std::vector<std::string> notes() const {
    std::vector<std::string> notes;
    if (before_.info.stepKind != after_.info.stepKind) {
      notes.push_back(format("A has steps of {}, and B of {}.", quote(before_.info.stepKind),
                             quote(after_.info.stepKind)));
    }
    if (before_.ranks != after_.ranks) {
      notes.push_back(format("A has {}, and B {}.",
                             describeRanks({before_.ranks.begin(), before_.ranks.end()}),
                             describeRanks({after_.ranks.begin(), after_.ranks.end()})));
    }
    if (std::min(before_.ranksOfStep.size(), after_.ranksOfStep.size()) < kFewestSteps) {
      notes.push_back(
          format("With fewer than {} steps, noise cannot be told from change; record more.",
                 kFewestSteps));
    }
    if (failOver_ && ratio(step_.noise, step_.before) > *failOver_)
      notes.emplace_back(
          "The steps vary by more than --fail-over, so a regression may pass unseen.");
    const Change pause = changeOf(before_.betweenSteps, after_.betweenSteps);
    const Verdict verdict = verdictOn(pause, floorOf(step_, kSmallestChange));
    if (verdict == Verdict::Slower || verdict == Verdict::Faster) {
      notes.push_back(format("The time between steps went from {} to {}; step times leave it out.",
                             formatDuration(pause.before), formatDuration(pause.after)));
    }
    return notes;
  }

 private:
  std::vector<MetricChange> metricChanges() const {
    std::map<std::pair<std::string, std::string>, std::pair<double, double>> amounts;
    for (const auto& [key, sum] : before_.metrics) {
      amounts[key].first = sum / static_cast<double>(before_.stepsWithMetrics);
    }
    for (const auto& [key, sum] : after_.metrics) {
      amounts[key].second = sum / static_cast<double>(after_.stepsWithMetrics);
    }
    std::vector<MetricChange> changes;
    changes.reserve(amounts.size());
    for (const auto& [key, sides] : amounts) {
      changes.push_back({key.first, key.second, sides.first, sides.second});
    }
    return changes;
  }

  static Nanos floorOf(const Change& whole, double share) {
    return std::max(partOf(whole.before, share), kSmallestTime);
  }

  /// Half the distance between the quartiles, and more where few steps have measured it. It does
  /// not vanish with many, as steps are not independent: what disturbs one lasts for several.
  static Nanos noiseOf(const Typical& time) {
    if (time.steps == 0) return 0;
    return partOf(time.spread.high - time.spread.low,
                  0.5 + 1 / std::sqrt(static_cast<double>(time.steps)));
  }

  /// It may be chance how many steps have it: twice the standard deviation of that count.
  static Nanos noiseOfOccurring(const Typical& time, size_t allSteps) {
    if (time.steps == 0) return 0;
    const double variance = 1 / static_cast<double>(time.steps) - 1 / static_cast<double>(allSteps);
    return partOf(time.spread.median, 2 * std::sqrt(variance));
  }

  Change changeOf(const Samples& before, const Samples& after) const {
    const Typical a = before.typical(before_.ranksOfStep);
    const Typical b = after.typical(after_.ranksOfStep);
    const size_t allOfA = before_.ranksOfStep.size();
    const size_t allOfB = after_.ranksOfStep.size();
    Nanos noise = noiseOf(a) + noiseOf(b);
    const bool recursAlike =
        a.steps * allOfB == b.steps * allOfA && std::min(a.steps, b.steps) >= kFewestSteps;
    if (!recursAlike) noise += noiseOfOccurring(a, allOfA) + noiseOfOccurring(b, allOfB);
    return {a.spread.median, b.spread.median, noise, b.spread.low - a.spread.low};
  }

  Verdict verdictOn(const Change& change, Nanos floor) const {
    const Nanos size = std::abs(change.difference());
    const double smallest = std::min(kSmallestChange, failOver_.value_or(kSmallestChange));
    if (size < floor || size <= partOf(change.before, smallest)) return Verdict::Same;
    // A busy machine leaves some steps alone, and slower code none.
    const Nanos inFastSteps = change.difference() > 0 ? change.ofFastSteps : -change.ofFastSteps;
    if (size <= change.noise || 2 * inFastSteps < size) return Verdict::Unsure;
    return change.difference() > 0 ? Verdict::Slower : Verdict::Faster;
  }

  DiffRow rowOf(const std::string& name, const Row& before, const Row& after, Nanos floor) const {
    DiffRow row{name, changeOf(before.total, after.total), changeOf(before.self, after.self)};
    row.callsBefore = static_cast<double>(before.count) / static_cast<double>(before_.step.count);
    row.callsAfter = static_cast<double>(after.count) / static_cast<double>(after_.step.count);
    row.verdict = verdictOn(row.total, floor);
    if (row.verdict != Verdict::Same && (before.count == 0 || after.count == 0))
      row.verdict = before.count == 0 ? Verdict::New : Verdict::Gone;
    const bool delaysStep = after.setsPace || 2 * step_.difference() >= row.total.difference();
    row.fails = failOver_ && row.verdict == Verdict::Slower && delaysStep &&
                row.total.difference() > partOf(row.total.before, *failOver_);
    return row;
  }

  std::vector<DiffRow> rowsOf(const Rows& before, const Rows& after, Nanos floor) const {
    const Row absent;
    std::vector<DiffRow> rows;
    for (const auto& [name, row] : before) {
      const auto later = after.find(name);
      rows.push_back(rowOf(name, row, later == after.end() ? absent : later->second, floor));
    }
    for (const auto& [name, row] : after) {
      if (!before.count(name)) rows.push_back(rowOf(name, absent, row, floor));
    }
    std::stable_sort(rows.begin(), rows.end(), [](const DiffRow& a, const DiffRow& b) {
      return std::abs(a.self.difference()) > std::abs(b.self.difference());
    });
    return rows;
  }

  const Group& before_;
  const Group& after_;
  std::optional<double> failOver_;
  Change step_;
};

/// Two builds may have different names, so the role decides only where there is a choice.
const Group* counterpart(const Group& group, const std::vector<Group>& own,
                         const std::vector<Group>& others) {
  const auto hasKind = [&](const Group& other) {
    return other.info.stepKind == group.info.stepKind;
  };
  if (own.size() == 1 && others.size() == 1) return &others.front();
  const bool isOnlyOfKind = std::count_if(own.begin(), own.end(), hasKind) == 1 &&
                            std::count_if(others.begin(), others.end(), hasKind) == 1;
  const auto found = std::find_if(others.begin(), others.end(), [&](const Group& other) {
    return isOnlyOfKind ? hasKind(other) : playSameRole(group.info, other.info);
  });
  return found == others.end() ? nullptr : &*found;
}

}  // namespace

std::vector<const DiffRow*> Diff::failures() const {
  std::vector<const DiffRow*> rows;
  for (const Comparison& comparison : comparisons) {
    for (const auto* table : {&comparison.ranges, &comparison.kernels}) {
      for (const DiffRow& row : *table) {
        if (row.fails) rows.push_back(&row);
      }
    }
    if (comparison.step.fails) rows.push_back(&comparison.step);
  }
  return rows;
}

Diff compareTraces(const std::string& before, const std::string& after,
                   std::optional<double> failOver) {
  Diff diff{before, after, failOver, {}, {}};
  const std::vector<Group> earlier = readSide(before, diff.notes);
  const std::vector<Group> later = readSide(after, diff.notes);
  for (const Group& group : later) {
    if (!counterpart(group, later, earlier))
      diff.notes.push_back("Only B has " + group.label() + '.');
  }
  for (const Group& group : earlier) {
    const Group* other = counterpart(group, earlier, later);
    if (!other) {
      diff.notes.push_back("Only A has " + group.label() + '.');
      continue;
    }
    if (group.hasSteps != other->hasSteps) {
      throw std::runtime_error(
          format("{} has steps and {} has no whole one, so their times cannot be "
                 "compared; record both in the same way",
                 quote(group.hasSteps ? before : after), quote(group.hasSteps ? after : before)));
    }
    const Judge judge(group, *other, failOver);
    Comparison& comparison = diff.comparisons.emplace_back(judge.compare());
    if (earlier.size() > 1 || later.size() > 1) comparison.label = group.label();
    for (const std::string& note : judge.notes())
      diff.notes.push_back(comparison.label.empty() ? note : comparison.label + ": " + note);
  }
  if (diff.comparisons.empty()) {
    throw std::runtime_error(
        format("{} and {} have no kind of step in common; name a window of each", quote(before),
               quote(after)));
  }
  return diff;
}

}  // namespace autoprof
