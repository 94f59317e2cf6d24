#include "report/text_report.h"

#include <algorithm>
#include <map>

#include "report/call_tree.h"
#include "report/jobs.h"
#include "report/phrases.h"
#include "support/format.h"
#include "support/text.h"
#include "write/summary.h"

namespace autoprof {
namespace {

using Cells = std::vector<std::string>;
using Colour = TextStyle::Colour;

Nanos perStep(Nanos time, const Process& process) {
  return time / static_cast<Nanos>(std::max<size_t>(process.steps.size(), 1));
}

/// Other threads are inside some range at the end of any window, which is no news.
bool endedEarly(const Process& process) {
  const auto tellsOfEnd = [](const std::string& text) {
    const std::string lower = lowerCase(text);
    return lower.find("crash") != std::string::npos || lower.find("signal") != std::string::npos ||
           text.find("SIG") != std::string::npos;
  };
  const std::vector<std::string>& notes = process.losses.notes;
  return std::any_of(notes.begin(), notes.end(), tellsOfEnd) || tellsOfEnd(process.info.title) ||
         (!process.steps.empty() && process.steps.back().cut);
}

class JobText {
 public:
  JobText(const Job& job, const TableOptions& options, const TextStyle& style)
      : job_(job),
        shown_(job.processes[job.shown]),
        profile_(shown_.detail->profile),
        options_(options),
        style_(style),
        layout_(style.layoutFor(options)),
        hasRanks_(job.processes.size() > 1) {}

  std::string render() const {
    std::string text = headline() + findings();
    if (hasRanks_) {
      text +=
          stragglers() + imbalances() + ranks() +
          format("\nThe tables below are of rank {}; --rank N shows another.\n", shown_.info.rank);
    }
    return text + openRanges() + renderSteps(profile_, layout_) +
           renderCallTree(profile_, shown_.loopSteps, shown_.detail->clues.loop, layout_) +
           renderRanges(profile_, options_.sortBy, layout_) + renderMetrics(profile_, layout_) +
           renderGpuWork(profile_, options_.sortBy, layout_) + memory() +
           renderLosses(shown_.losses) + renderNotes(shown_.losses);
  }

 private:
  std::string window() const {
    const TraceInfo& info = shown_.info;
    const std::string steps =
        shown_.steps.empty() ? "no steps" : counted(shown_.steps.size(), "step");
    if (shown_.files.size() == 1) return info.options.empty() ? steps : printable(info.title);
    return format("{}{} in {} windows", steps,
                  info.stepKind.empty() ? "" : " of " + quote(info.stepKind), shown_.files.size());
  }

  std::string headline() const {
    const TraceInfo& info = shown_.info;
    std::vector<int> ranks;
    size_t files = 0;
    for (const Process& process : job_.processes) {
      ranks.push_back(process.info.rank);
      files += process.files.size();
    }
    std::string title = info.worker.empty() ? "" : printable(info.worker) + ": ";
    title += format("{}, {}", window(), formatDuration(shown_.recorded));
    if (hasRanks_ || info.worldSize > 1) title += ", " + describeRanks(ranks);
    if (static_cast<size_t>(info.worldSize) > ranks.size())
      title += format(" of {}", info.worldSize);
    if (!hasRanks_ && !info.host.empty()) title += ", on " + printable(info.host);
    if (!info.devices.empty()) title += ", " + printable(info.devices.front().name);
    return format("{}\n{}{}\n{}", style_.paint(Colour::Bold, title),
                  printable(shown_.files.front()),
                  files > 1 ? format(" and {} more", files - 1) : "", stepTimes());
  }

  std::string stepTimes() const {
    std::vector<Nanos> times;
    for (const Process& process : job_.processes) {
      for (const Profile::Step& step : process.steps) {
        if (!step.cut) times.push_back(step.duration);
      }
    }
    if (times.size() < 2) return {};
    const auto [fastest, slowest] = std::minmax_element(times.begin(), times.end());
    return format("Step time: median {}, from {} to {}\n", formatDuration(spreadOf(times).median),
                  formatDuration(*fastest), formatDuration(*slowest));
  }

  std::string findings() const {
    constexpr size_t kWidestLine = 100;
    if (job_.findings.empty())
      return hasRanks_ ? "\nNo findings: no rank is clearly slower than most.\n"
                       : "\nNo findings.\n";
    const size_t width =
        std::min(style_.terminalWidth > 0 ? style_.terminalWidth : SIZE_MAX, kWidestLine);
    std::string text = '\n' + style_.paint(Colour::Bold, "Findings") + '\n';
    for (const Finding& finding : job_.findings) {
      const std::string ranks = ranksOf(finding, job_);
      std::string line =
          format("- {}{}{}: {}", finding.title, ranks.empty() ? "" : " on ", ranks, finding.text);
      // In a file, a finding stays on one line, for grep.
      if (style_.terminalWidth > 0) line = wrap(line, width, 2);
      const size_t titleEnd = std::min(2 + finding.title.size(), line.size());
      text += "- " + style_.paint(Colour::Yellow, line.substr(2, titleEnd - 2)) +
              line.substr(titleEnd) + '\n';
    }
    return text;
  }

  std::string stragglers() const {
    if (job_.stragglers.size() < 2) return {};
    TextTable table({"Slow range, per step", "Rank", "Time", "Others", "Excess", "In all ranges"});
    for (size_t i = 0; i < layout_.shownOf(job_.stragglers.size()); ++i) {
      const Straggler& slow = job_.stragglers[i];
      table.addRow({slow.range + (slow.kernel.empty() ? "" : " (GPU)"), std::to_string(slow.rank),
                    formatDuration(slow.usual + slow.excess), formatDuration(slow.usual),
                    formatDuration(slow.excess), formatDuration(slow.excessOfAllRanges)});
    }
    return table.renderSection(layout_, job_.stragglers.size());
  }

  std::string imbalances() const {
    TextTable table(
        {"Uneven self time, per step", "Least", "on rank", "Median", "Most", "on rank"});
    for (size_t i = 0; i < layout_.shownOf(job_.imbalances.size()); ++i) {
      const Imbalance& row = job_.imbalances[i];
      table.addRow({briefName(row.name, layout_.longName()), formatDuration(row.least),
                    std::to_string(row.leastRank), formatDuration(row.median),
                    formatDuration(row.most), std::to_string(row.mostRank)});
    }
    return table.renderSection(layout_, job_.imbalances.size());
  }

  /// All, or else the stragglers and then those that wait least.
  std::vector<const Process*> listedRanks() const {
    std::vector<const Process*> listed;
    listed.reserve(job_.processes.size());
    for (const Process& process : job_.processes) listed.push_back(&process);
    if (listed.size() <= layout_.rowLimit) return listed;
    std::map<int, Nanos> excess;
    for (const Straggler& slow : job_.stragglers) excess[slow.rank] = slow.excessOfAllRanges;
    const auto slowness = [&](const Process* process) {
      return std::pair(excess[process->info.rank],
                       process->stepTime.median - perStep(process->communication, *process));
    };
    std::stable_sort(listed.begin(), listed.end(),
                     [&](const auto* a, const auto* b) { return slowness(a) > slowness(b); });
    listed.resize(layout_.rowLimit);
    return listed;
  }

  std::string ranks() const {
    const auto any = [&](auto has) {
      return std::any_of(job_.processes.begin(), job_.processes.end(), has);
    };
    const bool communicates = any([](const Process& rank) { return rank.communication > 0; });
    const bool usesGpu = any([](const Process& rank) { return rank.gpu.span > 0; });
    const bool spansHosts =
        any([&](const Process& rank) { return rank.info.host != shown_.info.host; });
    const std::vector<const Process*> listed = listedRanks();
    Cells heads{
        listed.size() < job_.processes.size() ? "Slowest ranks, per step" : "Rank, per step",
        "Steps", "Median"};
    if (communicates) heads.emplace_back("Collectives");
    if (usesGpu) heads.insert(heads.end(), {"GPU compute", "GPU idle"});
    TextTable table(heads);
    for (const Process* rank : listed) {
      Cells cells{std::to_string(rank->info.rank) + (spansHosts ? " on " + rank->info.host : ""),
                  std::to_string(rank->steps.size()), formatDuration(rank->stepTime.median)};
      if (communicates) cells.push_back(formatDuration(perStep(rank->communication, *rank)));
      if (usesGpu) {
        cells.push_back(formatDuration(perStep(rank->gpu.compute, *rank)));
        cells.push_back(formatDuration(perStep(rank->gpu.idle, *rank)));
      }
      table.addRow(std::move(cells));
    }
    return table.renderSection(layout_, job_.processes.size());
  }

  std::string openRanges() const {
    const auto& stacks = shown_.detail->clues.openAtEnd;
    if (stacks.empty() || !endedEarly(shown_)) return {};
    std::string text = '\n' + style_.paint(Colour::Bold, "Where each thread was at the end") + '\n';
    for (size_t i = 0; i < layout_.shownOf(stacks.size()); ++i) {
      constexpr size_t kMostRanges = 12;
      const Clues::OpenStack& stack = stacks[i];
      const size_t depth = stack.ranges.size();
      std::string path = printable(stack.ranges.front());
      const size_t first = depth > kMostRanges ? depth - kMostRanges + 1 : 1;
      if (first > 1) path += format(" > ({} levels)", first - 1);
      for (size_t level = first; level < depth; ++level)
        path += " > " + printable(stack.ranges[level]);
      text += format("{} ({}): {}, for {}\n",
                     stack.threadName.empty() ? "thread" : printable(stack.threadName),
                     stack.threadId, path, formatDuration(stack.innermostFor));
    }
    const size_t hidden = stacks.size() - layout_.shownOf(stacks.size());
    return hidden == 0
               ? text
               : text + format("... and {} more; {} shows all\n", hidden, layout_.allRowsOption);
  }

  std::string memory() const {
    const MemoryUse& spaces = shown_.detail->memory;
    TextTable table({"Memory", "At start", "Peak", "At end", "Peak reserved", "Allocations"});
    std::string peaks;
    for (const auto& [space, use] : spaces) {
      table.addRow({spaceName(space), formatBytes(use.atStart), formatBytes(use.peak),
                    formatBytes(use.atEnd),
                    use.peakReserved > 0 ? formatBytes(use.peakReserved) : "",
                    std::to_string(use.allocations)});
      if (!use.peakIn.empty())
        peaks += format("The peak on {} is in {}.\n", spaceName(space), printable(use.peakIn));
    }
    return table.renderSection(layout_, spaces.size()) + peaks;
  }

  const Job& job_;
  const Process& shown_;
  const Profile& profile_;
  const TableOptions& options_;
  const TextStyle& style_;
  TextTable::Layout layout_;
  bool hasRanks_;
};

}  // namespace

std::string renderTextReport(const Report& report, const TableOptions& options,
                             const TextStyle& style) {
  const size_t shown = std::min(report.jobs.size(), Report::kMostShownJobs);
  std::string text;
  for (size_t i = 0; i < shown; ++i)
    text += (i > 0 ? "\n\n" : "") + JobText(report.jobs[i], options, style).render();
  if (shown < report.jobs.size()) {
    text += format(
        "\n... and {} more, each of another run, role or kind of step. Name their files, or "
        "use --format json.\n",
        report.jobs.size() - shown);
  }
  for (const UnreadFile& unread : report.unread) text += "\nLeft out: " + unread.reason + '\n';
  return text;
}

}  // namespace autoprof
