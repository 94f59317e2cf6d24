#include "report/report.h"

#include <memory>

#include "commands/commands.h"
#include "html/html_report.h"
#include "option_flags.h"
#include "options/bad_value.h"
#include "options/values.h"
#include "output.h"
#include "read/find.h"
#include "report/csv_report.h"
#include "report/formats.h"
#include "report/json_report.h"
#include "report/text_report.h"
#include "support/format.h"
#include "support/log.h"
#include "support/text.h"
#include "write/folded.h"

namespace autoprof {
namespace {

struct ReportArguments {
  std::vector<std::string> paths;
  std::string format;
  std::string output;
  std::string ranks;
  OptionFlags table{"sort_by", "row_limit", "name_width", "group_by_shape", "folded_metric"};
};

ReportSettings settingsFor(const ReportArguments& arguments, const Options& options) {
  ReportSettings settings;
  settings.groupByShape = options.table.groupByShape;
  try {
    if (!trim(arguments.ranks).empty()) settings.ranks = parseRanks(arguments.ranks);
  } catch (const BadValue& fault) {
    throw BadValue(format("--rank {}: {}", quote(arguments.ranks), fault.what()));
  }
  return settings;
}

int runReport(const ReportArguments& arguments) {
  refuseToReplaceTrace(arguments.output);
  const std::string format =
      chooseFormat(arguments.format, arguments.output, {"text", "json", "csv", "html", "folded"});
  const Options options = arguments.table.resolve();
  ReportSettings settings = settingsFor(arguments, options);
  Output output(arguments.output);
  const ByteWriter write = output.writer();

  if (format == "json") {
    JsonReport json(write, options.table.sortBy);
    settings.onProcess = [&](const Process& process) { json.add(process); };
    json.finish(readReport(arguments.paths, settings));
  } else if (format == "csv") {
    std::string heads = csvHeads();
    settings.onProcess = [&](const Process& process) {
      write(std::exchange(heads, {}) + csvRows(process, options.table.sortBy));
    };
    readReport(arguments.paths, settings);
  } else if (format == "html") {
    write(renderHtmlReport(arguments.paths, settings));
  } else if (format == "folded") {
    settings.onProcess = [&](const Process& process) {
      if (options.foldedMetric == Metric::GpuSelf && process.gpu.span == 0)
        sayOnce("some stacks are missing, as --folded-metric counts GPU time and a trace has none");
      writeFoldedStacks(process.detail->profile, options.foldedMetric, write);
    };
    readReport(arguments.paths, settings);
  } else {
    write(renderTextReport(readReport(arguments.paths, settings), options.table,
                           {output.terminalWidth(), output.takesColour()}));
  }
  output.finish();
  return 0;
}

}  // namespace

Command reportCommand() {
  const auto arguments = std::make_shared<ReportArguments>();
  Command command{
      "report",
      "Say where the time went, in one trace or in all ranks of a job",
      {"autoprof report                               # the newest capture",
       "autoprof report --sort-by self_cpu_time_total --row-limit 40 trace.json.gz",
       "autoprof report autoprof-out/1234 --rank 3    # one rank of a job",
       "autoprof report -o report.html"},
      {{"paths", "PATH", "Traces, or folders of them. By default, the newest capture.",
        &arguments->paths},
       {"--format", "FORMAT",
        "text, json, csv, html or folded. By default, as the ending of -o says, or text.",
        &arguments->format},
       {"-o,--output", "FILE", "Write to this file rather than to stdout.", &arguments->output},
       {"--rank", "LIST", "Report on these ranks only, as in 3 or 0,4-7.", &arguments->ranks}},
      [arguments] { return runReport(*arguments); }};
  arguments->table.addTo(command.arguments);
  return command;
}

}  // namespace autoprof
