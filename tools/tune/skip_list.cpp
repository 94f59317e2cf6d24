#include "tune/skip_list.h"

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <optional>
#include <set>
#include <stdexcept>
#include <system_error>

#include "output.h"
#include "support/files.h"
#include "support/format.h"
#include "support/text.h"
#include "support/text_file.h"
#include "tune/function_name.h"
#include "write/text_table.h"

namespace autoprof {
namespace {

using Entries = std::vector<SkipPlan::Entry>;

std::string percentText(double share) {
  return share < 0.1 ? format("{:.2g}%", std::max(100 * share, 0.01))
                     : format("{:.0f}%", 100 * share);
}

std::string timeText(double nanos) {
  return formatDuration(static_cast<Nanos>(nanos));
}

uint64_t callsOf(const Entries& entries) {
  uint64_t calls = 0;
  for (const SkipPlan::Entry& entry : entries) calls += entry.calls;
  return calls;
}

std::string tableOf(const char* title, const Entries& entries, size_t lineWidth) {
  TextTable::Layout layout;
  layout.lineWidth = lineWidth;
  layout.rowLimit = 8;
  if (entries.empty()) return {};
  TextTable table({title, "Calls", "Time inside"});
  const size_t shown = layout.shownOf(entries.size());
  for (size_t i = 0; i < shown; ++i) {
    table.addRow({entries[i].name, std::to_string(entries[i].calls), timeText(entries[i].time)});
  }
  return '\n' + table.render(layout) +
         (shown < entries.size() ? format("... and {} more\n", entries.size() - shown) : "");
}

/// The rules that a list lacks, as text that can follow it.
std::string textAfter(std::string_view list, const SkipPlan& plan) {
  std::set<std::string_view> present;
  for (const std::string_view line : splitList(list, '\n')) {
    present.insert(trim(line.substr(0, line.find(" #"))));
  }
  std::string rules;
  for (const SkipPlan::Entry& entry : plan.skipped) {
    const std::string rule = "skip=" + globFor(entry.name);
    if (!present.count(rule)) rules += format("{}  # calls: {}\n", rule, entry.calls);
  }
  if (rules.empty()) return {};
  return format("{}# From autoprof tune --budget {:g}%\n{}", list.empty() ? "" : "\n",
                100 * plan.budget, rules);
}

/// The bytes that add the missing rules to the list at this path, which need not exist yet.
std::string bytesToAppend(const std::string& path, const SkipPlan& plan) {
  // The limit is for a huge file that was named by mistake.
  constexpr size_t kLongestList = size_t{16} << 20U;
  std::error_code absent;
  const std::string bytes =
      std::filesystem::is_regular_file(path, absent) ? readSmallFile(path, kLongestList) : "";
  const std::optional<std::string> list = decodeTextFile(bytes);
  if (!list || startsWith(*list, "{")) {
    throw std::runtime_error(format(
        "cannot add rules to {}: it is not a list of rules; name another file", quote(path)));
  }
  if (auto added = encodeForTextFile(textAfter(*list, plan), bytes)) return std::move(*added);
  throw std::runtime_error(
      format("cannot add rules to {}: a function's name cannot be written in UTF-16; save the list "
             "as UTF-8",
             quote(path)));
}

}  // namespace

void writeSkipList(const SkipPlan& plan, const std::string& path) {
  if (path.empty()) {
    Output(path).write(textAfter({}, plan));
    return;
  }
  const std::string bytes = bytesToAppend(path, plan);
  std::ofstream file(path, std::ios::binary | std::ios::app);
  if (file << bytes << std::flush) return;
  throw std::runtime_error(format("cannot write {}: {}; name another file with -o", quote(path),
                                  std::generic_category().message(errno)));
}

std::string explainPlan(const SkipPlan& plan, const Workload& workload, size_t lineWidth) {
  const uint64_t keptCalls = callsOf(plan.kept);
  std::string text = format("Traced:   {} calls at up to {} each, an overhead of about {}\n",
                            keptCalls + callsOf(plan.skipped), timeText(workload.costOfRange),
                            percentText(plan.overheadBefore));
  if (!plan.skipped.empty()) {
    text += format("Expected: {} calls, an overhead of about {}, for a budget of {:g}%\n",
                   keptCalls, percentText(plan.overheadAfter), 100 * plan.budget);
    text += tableOf("Skipped", plan.skipped, lineWidth) + tableOf("Kept", plan.kept, lineWidth);
  } else if (plan.overheadAfter <= plan.budget) {
    text +=
        format("That is within the budget of {:g}%, so nothing is skipped.\n", 100 * plan.budget);
  }
  if (plan.overheadAfter > plan.budget) {
    text += tableOf("Out of a rule's reach", plan.unskippable, lineWidth);
    text +=
        "The budget is missed: these are blocks, named ranges or parts of steps. Take the busiest "
        "out of the source.\n";
  }
  if (workload.droppedEvents > 0) {
    text += format(
        "\nThe buffer was full, and {} events were dropped. Functions that ran only then are not "
        "known:\nrebuild, record and tune again with the same -o, or record with a larger "
        "buffer_mb.\n",
        workload.droppedEvents);
  }
  return text;
}

}  // namespace autoprof
