#include "write/budget_table.h"

#include <algorithm>
#include <cmath>

#include "support/format.h"

namespace autoprof {
namespace {

constexpr Nanos kBarWidth = 20;
// A cause is listed from a 200th of the time, and its ranges each from a 20th.
constexpr Nanos kPartToListCause = 200;
constexpr Nanos kPartToListRange = 20;
constexpr size_t kMostRanges = 3;

std::string barOf(Nanos time, Nanos total) {
  const auto length = static_cast<size_t>(
      std::lround(static_cast<double>(time) / static_cast<double>(total) * kBarWidth));
  return std::string(length, '#') + std::string(kBarWidth - length, ' ');
}

std::string titleOf(const Budget& budget) {
  if (budget.steps == 0) return "Budget of the whole trace";
  if (budget.stepsOverlap) return "Budget of overlapping steps, wall time for each";
  return budget.steps == 1 ? "Budget of the step" : "Budget of the mean step";
}

std::string titleOf(Cause cause, std::string_view range, const TextTable::Layout& layout) {
  if (range.empty() && isGpuCompute(cause)) return "  launched outside the trace's ranges";
  return "  in " + (isNoRange(range) ? "no range" : briefName(range, layout.longName()));
}

}  // namespace

std::string renderBudget(const Budget& budget, const TextTable::Layout& layout,
                         std::string_view afterTitle) {
  if (budget.total <= 0) return {};
  TextTable table({titleOf(budget) + std::string(afterTitle),
                   formatDuration(budget.perStep(budget.total)), "100.0%", ""});
  size_t rows = 0;
  const auto addRow = [&](const std::string& name, Nanos time, bool hasBar) {
    table.addRow({name, formatDuration(budget.perStep(time)), formatPercent(time, budget.total),
                  hasBar ? barOf(time, budget.total) : ""});
    ++rows;
  };
  Nanos rest = 0;
  for (const Cause cause : budget.sortedCauses()) {
    const Budget::Part& part = budget.parts.at(cause);
    if (part.time < budget.total / kPartToListCause) {
      rest += part.time;
      continue;
    }
    addRow(std::string(budget.titleOf(cause)), part.time, true);
    auto ranges = part.sortedRanges();
    ranges.resize(std::min(ranges.size(), kMostRanges));
    for (const auto& [name, time] : ranges) {
      if (time < budget.total / kPartToListRange || (isNoRange(name) && time == part.time)) break;
      addRow(titleOf(cause, name, layout), time, false);
    }
  }
  if (rest > 0) addRow("Smaller causes", rest, false);
  std::string text = table.renderSection(layout, rows);
  if (budget.hidden() >= budget.total / kPartToListRange) {
    text += format(
        "The host works on through {} of the GPU's time, so a faster GPU alone would not gain "
        "that.\n",
        formatDuration(budget.perStep(budget.hidden())));
  }
  return text;
}

}  // namespace autoprof
