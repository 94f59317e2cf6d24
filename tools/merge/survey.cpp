#include "merge/survey.h"

#include <algorithm>

#include "read/dump_file.h"
#include "write/gzip.h"
#include "write/trace_writer.h"

namespace autoprof {
namespace {

void addLabel(SurveyedProcess& process, const Json& event) {
  const std::string_view what = event["name"].text;
  const Json& arguments = event["args"];
  if (what == "process_name") process.name = arguments["name"].text;
  if (what == "process_labels") process.label = arguments["labels"].text;
  if (what == "process_sort_index") process.sortIndex = arguments["sort_index"].integer();
}

}  // namespace

Survey::Survey(const std::string& path) : path(path), header(path) {
  const auto visitEvent = [&](const Json& event) {
    SurveyedProcess& process = processes[std::string(event["pid"].identifier())];
    if (event["ph"].text == "M") {
      addLabel(process, event);
      return;
    }
    process.hasEvents = true;
    if (const EventTimes times(event["ts"], event["dur"]); times.start) {
      first = std::min(first, *times.start);
      last = std::max(last, *times.start + times.duration.value_or(0));
    }
  };
  unread = scanTraceOrDump(path, visitEvent, [&](std::string_view key, const Json& value) {
    header.add(key, value);
    members.append(",").append(jsonString(key)).append(":");
    appendJson(members, value);
  });
  if (first <= last) {
    first += header.base;
    last += header.base;
  }
}

Losses scanTraceOrDump(const std::string& path, const EventVisitor& visitEvent,
                       const MemberVisitor& visitMember) {
  Input input(path);
  if (!holdsDump(input)) return scanTrace(input, visitEvent, visitMember);

  std::string compressed;
  GzipWriter gzip([&](std::string_view bytes) { compressed += bytes; });
  TraceWriter writer([&](std::string_view text) { gzip.write(text); });
  readDumpFile(input, writer);
  gzip.finish();
  Input converted(path, compressed);
  return scanTrace(converted, visitEvent, visitMember);
}

}  // namespace autoprof
