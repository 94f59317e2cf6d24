#include "read/read.h"

#include <algorithm>
#include <stdexcept>

#include "read/collector.h"
#include "read/dump_file.h"
#include "read/header.h"
#include "read/playback.h"
#include "read/scan.h"
#include "support/format.h"
#include "support/log.h"
#include "support/text.h"

namespace autoprof {
namespace {

/// From the first event to the end of the last.
std::pair<Nanos, Nanos> extentOf(const StoredTrace& trace) {
  Nanos first = INT64_MAX;
  Nanos last = INT64_MIN;
  Nanos total = 0;
  const auto add = [&](Nanos start, Nanos end) {
    first = std::min(first, start);
    last = std::max(last, end);
    total += end - start;
    if (total > Json::kLargestNumber) {
      throw std::length_error("durations that add up to more than the limit of 145 years");
    }
  };
  for (const StoredRange& range : trace.ranges) add(range.start, range.end);
  for (const StoredWork& work : trace.work) add(work.start, work.end);
  for (const StoredInstant& instant : trace.instants) add(instant.time, instant.time);
  return first <= last ? std::pair(first, last) : std::pair<Nanos, Nanos>();
}

TraceInfo describe(const TraceHeader& header, const StoredTrace& trace, const std::string& path) {
  TraceInfo info = header.info;
  const auto extent = extentOf(trace);
  if (!header.isOurs) std::tie(info.start, info.end) = extent;
  info.start += header.base;
  info.end += header.base;
  info.worldSize = std::max(info.worldSize, info.rank + 1);
  info.processId = trace.processId;
  if (info.worker.empty()) info.worker = trace.processName;
  if (info.title.empty()) info.title = printable(path.substr(path.rfind('/') + 1));
  info.hasCudaCalls = std::any_of(trace.ranges.begin(), trace.ranges.end(), [&](const auto& range) {
    return isApiCall(trace.types[range.type].category);
  });
  return info;
}

void readJson(Input& input, EventSink& sink) {
  TraceHeader header(input.path());
  StoredTrace trace;
  Collector collector(trace);
  Losses unread = scanTrace(
      input, [&](const Json& event) { collector.add(event); },
      [&](std::string_view key, const Json& value) { header.add(key, value); });
  collector.finish();

  if (trace.ranges.empty() && trace.work.empty() && trace.instants.empty()) {
    unread.notes.push_back(printable(input.path()) +
                           " holds no ranges, GPU work or marks; record steps that do some work");
  }
  for (const std::string& note : unread.notes) say("warning: " + note);
  trace.losses.add(header.losses);
  trace.losses.add(unread);
  if (header.isMerged) {
    trace.losses.notes.emplace_back(
        "this is a merged trace, read as one process; to compare ranks, give their own traces");
  }
  for (TracingOverhead& overhead : trace.gpu.overheads) {
    overhead.start += header.base;
    overhead.end += header.base;
  }
  playBack(trace, describe(header, trace, input.path()), header.base, sink);
}

}  // namespace

void readTrace(const std::string& path, EventSink& sink) {
  Input input(path);
  readTrace(input, sink);
}

void readTrace(Input& input, EventSink& sink) {
  if (holdsDump(input)) {
    readDumpFile(input, sink);
    return;
  }
  try {
    readJson(input, sink);
  } catch (const std::length_error& excess) {
    throw std::runtime_error(format("{} is no trace that autoprof can read: it has {}",
                                    printable(input.path()), excess.what()));
  }
}

}  // namespace autoprof
