#include "trace/slow_step.h"

#include <algorithm>
#include <optional>

#include "support/format.h"
#include "support/text.h"
#include "trace/text_table.h"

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
    const auto share = range.shares.find(index);
    if (share == range.shares.end()) continue;
    sum.count += share->second.count;
    sum.cpuSelf += share->second.cpuSelf;
    sum.gpuSelf += share->second.gpuSelf;
  }
  return sum;
}

struct Row {
  std::string name;
  Nanos time = 0;
  Nanos normalTime = 0;
  uint64_t count = 0;
  uint64_t normalCount = 0;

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
  const std::string head = "Slow: " + describeSlowStep(step, profile.info().stepKind) + '\n';
  if (!slow) return head + "Its start was overwritten; raise buffer_mb\n\n";

  std::vector<Row> rows;
  for (const Profile::Range* range : profile.ranges()) {
    for (const auto time : {&Profile::Share::cpuSelf, &Profile::Share::gpuSelf}) {
      Row row = compare(*range, time, *slow, others);
      if (row.excess() > (step.duration - step.median) / 50) rows.push_back(std::move(row));
    }
  }
  std::sort(rows.begin(), rows.end(), [](auto& a, auto& b) { return a.excess() > b.excess(); });

  const TextTable::Layout layout = TextTable::layoutFor(options, lineWidth);
  TextTable table({"Excess in", "Excess", "Self", "Normal self", "Count", "Normal count"});
  for (size_t i = 0; i < layout.shownOf(rows.size()); ++i) {
    const Row& row = rows[i];
    table.addRow({row.name, formatDuration(row.excess()), formatDuration(row.time),
                  formatDuration(row.normalTime), std::to_string(row.count),
                  std::to_string(row.normalCount)});
  }
  return head + table.renderSection(layout, rows.size()) +
         (others.empty() ? "No other step of its kind was kept to compare with; see keep_steps\n\n"
                         : "\n");
}

}  // namespace autoprof
