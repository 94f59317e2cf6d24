#include "write/slow_step.h"

#include <algorithm>
#include <optional>

#include "support/format.h"
#include "support/text.h"
#include "write/step_causes.h"
#include "write/text_table.h"

namespace autoprof {
namespace {

/// The indices of a step, and of those of other kinds that it holds.
using StepGroup = std::vector<uint32_t>;

bool isOwn(const Profile::Step& step) {
  return startsWith(step.name, kOwnStepName);
}

StepGroup groupOf(const Profile& profile, uint32_t index) {
  const auto& steps = profile.steps();
  const Nanos end = steps[index].start + steps[index].duration;
  StepGroup group{index};
  for (uint32_t i = index + 1; i < steps.size() && steps[i].start < end; ++i) {
    const bool isInside = steps[i].start + steps[i].duration <= end;
    if (isInside && !isOwn(steps[i])) group.push_back(i);
  }
  return group;
}

Profile::Share shareIn(const StepGroup& group, const Profile::Range& range) {
  Profile::Share sum;
  for (const uint32_t index : group) {
    const auto found = range.shares.find(index);
    if (found == range.shares.end()) continue;
    const Profile::Share& share = found->second;
    sum.count += share.count - share.besideCount;
    // The wait for a core is no fault of the range in which it happens to fall.
    sum.cpuSelf += share.cpuSelf - share.besideSelf - share.readySelf;
    sum.gpuSelf += share.gpuSelf;
    sum.besideCount += share.besideCount;
    sum.besideSelf += share.besideSelf;
  }
  return sum;
}

struct Row {
  std::string name;
  Nanos time = 0;
  Nanos normalTime = 0;
  uint64_t count = 0;
  std::optional<uint64_t> normalCount;  ///< none for other threads

  Nanos excess() const { return time - normalTime; }
};

Row compare(const Profile::Range& range, Nanos Profile::Share::* time, const StepGroup& slow,
            const std::vector<StepGroup>& others) {
  std::vector<Profile::Share> normal;
  normal.reserve(others.size());
  for (const StepGroup& other : others) normal.push_back(shareIn(other, range));
  if (normal.empty()) normal.emplace_back();
  // The lower median, as one of two may be slow too.
  const auto median = normal.begin() + static_cast<ptrdiff_t>((normal.size() - 1) / 2);
  std::nth_element(normal.begin(), median, normal.end(),
                   [&](const auto& a, const auto& b) { return a.*time < b.*time; });
  const Profile::Share share = shareIn(slow, range);
  const bool isStep = range.name == format("{}*", kOwnStepName);
  return {format("{}{}", isStep ? "(the step, in no range)" : range.name,
                 time == &Profile::Share::gpuSelf ? " (on the GPU)" : ""),
          share.*time, (*median).*time, share.count, median->count};
}

/// Other threads get more done during a stall, so only a call that is long for its range counts.
Row compareOtherThreads(const Profile::Range& range, const StepGroup& slow) {
  const Profile::Share share = shareIn(slow, range);
  const Nanos usual = range.durations.count() > 1 ? range.durations.percentile(50) : 0;
  const Nanos excess = std::min(range.durations.max() - usual,
                                share.besideSelf - usual * static_cast<Nanos>(share.besideCount));
  return {range.name + " (on another thread)", share.besideSelf, share.besideSelf - excess,
          share.besideCount, std::nullopt};
}

/// The step's own thread first, then the largest excess.
std::vector<Row> rowsOver(Nanos least, const Profile& profile, const StepGroup& slow,
                          const std::vector<StepGroup>& others) {
  std::vector<Row> rows;
  for (const Profile::Range* range : profile.ranges()) {
    for (Row row : {compare(*range, &Profile::Share::cpuSelf, slow, others),
                    compare(*range, &Profile::Share::gpuSelf, slow, others),
                    compareOtherThreads(*range, slow)}) {
      if (row.excess() > least) rows.push_back(std::move(row));
    }
  }
  std::sort(rows.begin(), rows.end(), [](const Row& a, const Row& b) {
    return std::pair(a.normalCount.has_value(), a.excess()) >
           std::pair(b.normalCount.has_value(), b.excess());
  });
  return rows;
}

}  // namespace

std::string describeSlowStep(const SlowStep& step, std::string_view kind) {
  std::string text =
      format("step {} of {} took {}", step.number, quote(kind), formatDuration(step.duration));
  if (step.median == 0) return text;
  const Nanos tenths = 10 * step.duration / step.median;
  return format("{}, {}.{} times the median of {}", text, tenths / 10, tenths % 10,
                formatDuration(step.median));
}

std::string renderExcess(const Profile& profile, const SlowStep& step, const TableOptions& options,
                         size_t lineWidth) {
  const std::string name = format("{}#{}", kOwnStepName, step.number);
  std::optional<StepGroup> slow;
  std::vector<StepGroup> others;
  for (uint32_t i = 0; i < profile.steps().size(); ++i) {
    const Profile::Step& kept = profile.steps()[i];
    if (kept.name == name) {
      slow = groupOf(profile, i);
    } else if (isOwn(kept) && !kept.cut) {
      others.push_back(groupOf(profile, i));
    }
  }
  std::string head = "Slow: " + describeSlowStep(step, profile.info().stepKind) + '\n';
  if (!slow) return head + "Its start was overwritten; raise buffer_mb\n\n";
  std::vector<uint32_t> otherSteps;
  otherSteps.reserve(others.size());
  for (const StepGroup& other : others) otherSteps.push_back(other.front());
  const StepCauses causes = explainStep(profile, slow->front(), otherSteps);
  if (!causes.text.empty()) head += causes.text + '\n';
  // Without thread states, that wait cannot be taken out of the ranges.
  if (causes.isPreempted && !profile.info().hasThreadStates) return head + '\n';

  const std::vector<Row> rows = rowsOver(
      (step.duration - step.median) / (causes.isPreempted ? 5 : 50), profile, *slow, others);
  const TextTable::Layout layout = TextTable::layoutFor(options, lineWidth);
  TextTable excess({"Excess in", "Excess", "Self", "Normal self", "Count", "Normal count"});
  TextTable alone({"Time in it", "Self", "Count"});
  for (size_t i = 0; i < layout.shownOf(rows.size()); ++i) {
    const Row& row = rows[i];
    const std::string count = std::to_string(row.count);
    excess.addRow({row.name, formatDuration(row.excess()), formatDuration(row.time),
                   formatDuration(row.normalTime), count,
                   row.normalCount ? std::to_string(*row.normalCount) : "-"});
    alone.addRow({row.name, formatDuration(row.time), count});
  }
  if (!others.empty()) return head + excess.renderSection(layout, rows.size()) + '\n';
  return head + "No other step of its kind was kept to compare it with; raise keep_steps\n" +
         alone.renderSection(layout, rows.size()) + '\n';
}

}  // namespace autoprof
