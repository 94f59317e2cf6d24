#include <algorithm>
#include <charconv>
#include <memory>
#include <stdexcept>

#include "commands/commands.h"
#include "read/find.h"
#include "read/read.h"
#include "support/files.h"
#include "support/format.h"
#include "support/log.h"
#include "support/text.h"
#include "tune/skip_list.h"

namespace autoprof {
namespace {

struct TuneFlags {
  std::vector<std::string> paths;
  std::string budget = "2%";
  std::string output;
};

/// Without its sign, 0.02 could be 2% or 0.02%.
double parseBudget(std::string_view given) {
  const std::string_view text = trim(given);
  std::string number(trim(text.substr(0, text.size() - endsWith(text, "%"))));
  std::replace(number.begin(), number.end(), ',', '.');
  double percent = 0;
  const char* end = number.data() + number.size();
  const bool isNumber = std::from_chars(number.data(), end, percent).ptr == end;
  if (isNumber && percent <= 1000 && (endsWith(text, "%") ? percent > 0 : percent >= 1)) {
    return percent / 100;
  }
  throw std::runtime_error(
      format("--budget {} is not a percentage above 0 and up to 1000; write it as in 2% or 0.5%",
             quote(given)));
}

int tune(const TuneFlags& flags) {
  const double budget = parseBudget(flags.budget);
  const std::vector<std::string> traces = findTraces(flags.paths);
  Workload workload;
  for (const std::string& trace : traces) {
    WorkloadMeter meter(workload);
    readTrace(trace, meter);
  }
  if (std::none_of(workload.ranges.begin(), workload.ranges.end(),
                   [](const Workload::Range& range) { return range.hasSite; })) {
    throw std::runtime_error(
        format("{} has no range from the plugin; build with -fplugin-arg-autoprof-src='*' and "
               "record again",
               quote(traces.front())));
  }

  const SkipPlan plan = planSkips(workload, budget);
  const bool toFile = !flags.output.empty() && flags.output != "-";
  const std::string path = toFile ? absolutePath(flags.output) : "";
  writeSkipList(plan, path);
  printText(explainPlan(plan, workload, terminalWidth() > 0 ? terminalWidth() : 100));
  if (toFile && !plan.skipped.empty()) {
    printText(format("\nRebuild with -fplugin-arg-autoprof-list={}\n", printable(path)));
  }
  return plan.overheadAfter <= budget ? 0 : 1;
}

}  // namespace

Command tuneCommand() {
  const auto flags = std::make_shared<TuneFlags>();
  return {
      "tune",
      "Write the skip rules that bring the overhead of recording under a budget",
      {"autoprof tune -o skip.list", "autoprof tune autoprof-out/run --budget 0.5% -o skip.list"},
      {{"paths", "PATH", "Traces or folders of them; the newest capture by default", &flags->paths},
       {"--budget", "PERCENT", "The slowdown to stay under; 2% by default", &flags->budget},
       {"-o,--output", "FILE", "The list to add the rules to; stdout by default", &flags->output}},
      [flags] { return tune(*flags); }};
}

}  // namespace autoprof
