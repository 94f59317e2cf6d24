#include "diff/diff_output.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "report/json_lists.h"
#include "report/phrases.h"
#include "report/spread.h"
#include "support/format.h"
#include "support/text.h"

namespace autoprof {
namespace {

using Colour = TextStyle::Colour;

std::string_view nameOf(Verdict verdict) {
  constexpr std::string_view kNames[] = {"same", "unsure", "slower", "faster", "new", "gone"};
  return kNames[static_cast<size_t>(verdict)];
}

bool hasChanged(const DiffRow& row) {
  return row.verdict != Verdict::Same && row.verdict != Verdict::Unsure;
}

std::string signedDuration(Nanos time) {
  if (time == 0) return "0";
  return (time < 0 ? "-" : "+") + formatDuration(std::abs(time));
}

std::string signedPercent(const Change& change) {
  if (change.before == 0) return {};
  return format("{:+.1f}%", 100 * ratio(change.difference(), change.before));
}

std::string callsOf(const DiffRow& row) {
  const auto text = [](double calls) { return format(calls < 100 ? "{:.3g}" : "{:.0f}", calls); };
  const std::string before = text(row.callsBefore);
  const std::string after = text(row.callsAfter);
  return before == after ? before : before + " -> " + after;
}

std::string renderRows(const std::vector<DiffRow>& rows, bool areRanges, bool perStep,
                       const TextTable::Layout& layout) {
  std::vector<std::string> heads{
      format("{}{}", areRanges ? "Range" : "Kernel", perStep ? ", per step" : ""),
      "Calls",
      "A",
      "B",
      "Change",
      "Change %",
      "Noise"};
  if (areRanges) heads.emplace_back("Self change");
  heads.emplace_back("Verdict");
  TextTable table(heads);
  size_t count = 0;
  for (const DiffRow& row : rows) {
    if ((!hasChanged(row) && layout.rowLimit != SIZE_MAX) || ++count > layout.rowLimit) continue;
    std::vector<std::string> cells{areRanges ? row.name : briefName(row.name, layout.longName()),
                                   callsOf(row),
                                   formatDuration(row.total.before),
                                   formatDuration(row.total.after),
                                   signedDuration(row.total.difference()),
                                   signedPercent(row.total),
                                   formatDuration(row.total.noise)};
    if (areRanges) cells.push_back(signedDuration(row.self.difference()));
    cells.emplace_back(nameOf(row.verdict));
    table.addRow(std::move(cells));
  }
  return table.renderSection(layout, count);
}

std::string renderMetrics(const std::vector<MetricChange>& metrics, bool perStep,
                          const TextTable::Layout& layout) {
  TextTable table({perStep ? "Metric, per step" : "Metric", "A", "B", "Change %"});
  size_t count = 0;
  for (const auto& [range, metric, before, after] : metrics) {
    // Anything less would be shown as no change at all.
    const bool isSame = std::abs(after - before) <= 0.0005 * std::abs(before);
    if ((isSame && layout.rowLimit != SIZE_MAX) || ++count > layout.rowLimit) continue;
    table.addRow(
        {format("{}: {}", range, metric), formatAmount(before), formatAmount(after),
         before == 0 ? "" : format("{:+.1f}%", 100 * (after - before) / std::abs(before))});
  }
  return table.renderSection(layout, count);
}

std::string renderStepTime(const Comparison& comparison, const TextStyle& style) {
  const DiffRow& step = comparison.step;
  std::string verdict = "no change";
  const bool isVisible = ratio(std::abs(step.total.difference()), step.total.before) >= 0.01;
  if (isVisible) verdict = "too small to count";
  if (step.verdict == Verdict::Unsure) verdict = "within the noise";
  if (step.verdict == Verdict::Slower) verdict = style.paint(Colour::Red, "slower");
  if (step.verdict == Verdict::Faster) verdict = style.paint(Colour::Green, "faster");
  const std::string subject =
      comparison.stepsBefore == 0
          ? "Whole trace"
          : format("Median step (of {} and {})", comparison.stepsBefore, comparison.stepsAfter);
  std::string text =
      format("{}: {} -> {} ({}, noise {}): {}\n", subject, formatDuration(step.total.before),
             formatDuration(step.total.after), signedPercent(step.total),
             formatPercent(step.total.noise, step.total.before), verdict);
  if (hasChanged(step) &&
      ratio(std::abs(step.self.difference()), std::abs(step.total.difference())) > 0.25)
    text += format("Of that, {} is outside the step's ranges.\n",
                   signedDuration(step.self.difference()));
  return text;
}

std::string renderComparison(const Comparison& comparison, const TextTable::Layout& layout,
                             const TextStyle& style) {
  size_t changed = 0;
  size_t unsure = 0;
  for (const auto* rows : {&comparison.ranges, &comparison.kernels}) {
    for (const DiffRow& row : *rows) {
      changed += hasChanged(row);
      unsure += row.verdict == Verdict::Unsure;
    }
  }
  const bool perStep = comparison.stepsBefore > 0;
  std::string text = "\n";
  if (!comparison.label.empty()) text += style.paint(Colour::Bold, comparison.label) + '\n';
  text += renderStepTime(comparison, style) + renderRows(comparison.ranges, true, perStep, layout) +
          renderRows(comparison.kernels, false, perStep, layout) +
          renderMetrics(comparison.metrics, perStep, layout);
  if (changed == 0) text += "\nNo range or kernel changed by more than its noise.\n";
  if (unsure > 0) {
    text += format("{}{} moved, but no more than from step to step; {} shows {}.\n",
                   changed > 0 ? "\n" : "", counted(unsure, "row"), layout.allRowsOption,
                   unsure == 1 ? "it" : "them");
  }
  return text;
}

void writeRow(JsonOutput& out, const DiffRow& row) {
  const Change& total = row.total;
  out.write(R"({"name": )", Quoted{row.name}, R"(, "verdict": )", Quoted{nameOf(row.verdict)},
            R"(, "fails": )", jsonBool(row.fails), R"(, "a_us": )", Micros{total.before},
            R"(, "b_us": )", Micros{total.after}, R"(, "change_us": )", Micros{total.difference()},
            R"(, "change_pct": )");
  if (total.before > 0) {
    out.write(roundedPercent(ratio(total.difference(), total.before)));
  } else {
    out.write("null");
  }
  out.write(R"(, "noise_us": )", Micros{total.noise}, R"(, "self_change_us": )",
            Micros{row.self.difference()}, R"(, "a_count": )", row.callsBefore, R"(, "b_count": )",
            row.callsAfter, "}");
}

}  // namespace

std::string renderDiff(const Diff& diff, const TableOptions& options, const TextStyle& style) {
  std::string text =
      format("A: {}\nB: {}\n", printable(diff.pathBefore), printable(diff.pathAfter));
  for (const Comparison& comparison : diff.comparisons)
    text += renderComparison(comparison, style.layoutFor(options), style);
  for (const std::string& note : diff.notes) text += "\nNote: " + note;
  return diff.notes.empty() ? text : text + '\n';
}

void writeDiffJson(const Diff& diff, const ByteWriter& output) {
  JsonOutput out(output);
  const auto writeEach = [&](const DiffRow& row) { writeRow(out, row); };
  out.write(R"({"version": 1, "a": )", Quoted{diff.pathBefore}, R"(, "b": )",
            Quoted{diff.pathAfter}, R"(, "fails": )", jsonBool(!diff.failures().empty()));
  writeLines(out, "comparisons", diff.comparisons, [&](const Comparison& comparison) {
    out.write(R"({"worker": )", Quoted{comparison.worker}, R"(, "step_kind": )",
              Quoted{comparison.stepKind}, R"(, "a_steps": )", comparison.stepsBefore,
              R"(, "b_steps": )", comparison.stepsAfter, ",\n", R"(  "step": )");
    writeRow(out, comparison.step);
    writeLines(out, "ranges", comparison.ranges, writeEach);
    writeLines(out, "kernels", comparison.kernels, writeEach);
    writeLines(out, "metrics", comparison.metrics, [&](const MetricChange& change) {
      out.write(R"({"range": )", Quoted{change.range}, R"(, "name": )", Quoted{change.metric},
                R"(, "a": )", change.before, R"(, "b": )", change.after, "}");
    });
    out.write("}");
  });
  writeLines(out, "notes", diff.notes, [&](const std::string& note) { out.write(Quoted{note}); });
  out.write("}\n");
  out.flush();
}

std::string describeFailures(const Diff& diff) {
  constexpr size_t kMostNamed = 3;
  const std::vector<const DiffRow*> rows = diff.failures();
  if (rows.empty()) return {};
  std::string text = format("slower by more than {:g}%: ", 100 * diff.failOver.value_or(0));
  for (size_t i = 0; i < std::min(rows.size(), kMostNamed); ++i) {
    const Change& change = rows[i]->total;
    text += format("{}{} {}", i > 0 ? ", " : "", quoteName(rows[i]->name),
                   change.before > 0 ? signedPercent(change) : signedDuration(change.difference()));
  }
  return rows.size() > kMostNamed ? text + format(" and {} more", rows.size() - kMostNamed) : text;
}

}  // namespace autoprof
