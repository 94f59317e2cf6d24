#include "write/trace_writer.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "format/shapes.h"
#include "support/format.h"
#include "write/row_labels.h"

namespace autoprof {
namespace {

// PyTorch rounds its base down to this, so its traces and all ranks of a job share one.
constexpr Nanos kBasePeriod = Nanos{7'889'238} * 1'000'000'000;

// Above any thread id that Linux gives.
constexpr int64_t kOverheadRow = 9'000'000;

void writeTexts(JsonOutput& out, const std::map<std::string, std::string>& texts) {
  writeList(out, "{", texts, "}",
            [&](const auto& entry) { out.write(Quoted{entry.first}, ":", Quoted{entry.second}); });
}

void writeValue(JsonOutput& out, const ArgumentValue& value) {
  if (const auto* text = std::get_if<std::string>(&value)) {
    out.write(Quoted{*text});
  } else if (const auto* real = std::get_if<double>(&value)) {
    // JSON has no number for the others.
    std::isfinite(*real) ? out.write(*real) : out.write(Quoted{std::to_string(*real)});
  } else if (const auto* integer = std::get_if<int64_t>(&value)) {
    out.write(*integer);
  } else {
    out.write(std::get<uint64_t>(value));
  }
}

/// They have objects of their own, so that a program's names never pass for the format's keys.
void writeAttributes(JsonOutput& out, const Attributes& attributes, std::string_view separator) {
  if (!attributes.arguments.empty()) {
    out.write(std::exchange(separator, ","));
    writeList(out, R"("arguments":{)", attributes.arguments, "}", [&](const auto& argument) {
      out.write(Quoted{argument.first}, ":");
      writeValue(out, argument.second);
    });
  }
  if (!attributes.metrics.empty()) {
    out.write(separator);
    writeList(out, R"("metrics":{)", attributes.metrics, "}",
              [&](const auto& metric) { out.write(Quoted{metric.first}, ":", metric.second); });
  }
}

}  // namespace

void TraceWriter::beginTrace(const TraceInfo& info) {
  info_ = info;
  base_ = info.start / kBasePeriod * kBasePeriod;
  // HolisticTraceAnalysis takes the rank from the first `"rank": ` in the text, blank included.
  out_.write(R"({"schemaVersion":1,"distributedInfo":{"rank": )", info.rank, R"(,"world_size":)",
             info.worldSize, "},\n");
  writeDevices();
  out_.write(R"("displayTimeUnit":"ms","baseTimeNanoseconds":)", base_, R"(,"traceEvents":[)",
             "\n");
  out_.write(R"({"ph":"M","name":"process_labels","pid":)", info.processId,
             R"(,"tid":0,"ts":0,"args":{"labels":"CPU"}})");
  labelProcess(out_, info.processId, info.worker, 0);
}

void TraceWriter::writeDevices() {
  writeList(out_, R"("deviceProperties":[)", info_.devices, "],\n", [&](const Device& device) {
    out_.write(R"({"id":)", device.id, R"(,"name":)", Quoted{device.name});
    for (const auto& [key, value] : device.properties) out_.write(",", Quoted{key}, ":", value);
    out_.write("}");
  });
}

TraceWriter::TypeText& TraceWriter::makeText(const RangeType& type) {
  if (type.index >= types_.size()) types_.resize(type.index + 1);
  TypeText& text = types_[type.index];
  text.head.append(",\n").append(R"({"ph":"X","cat":")").append(categoryName(type));
  text.head.append(R"(","name":)").append(jsonString(type.name));
  // The name stays open for the step's number.
  if (type.category == Category::Step) text.head.back() = '#';
  if (!type.file.empty()) {
    text.arguments += format(R"(,"file":{},"line":{})", jsonString(type.file), type.line);
  }
  if (!type.domain.empty()) text.arguments += R"(,"domain":)" + jsonString(type.domain);
  // Other code's NVTX ranges may be named like these.
  if (type.category == Category::Step && type.name != kOwnStepName) {
    text.arguments += R"(,"step":true)";
  }
  // Ids only tie launches to ranges, and they are a sixth of a compressed trace.
  text.hasId = info_.hasCudaCalls || text.arguments.empty();
  if (!text.hasId) text.arguments.replace(0, 1, R"(,"args":{)");
  return text;
}

inline TraceWriter::TypeText& TraceWriter::textOf(const RangeType& type) {
  const bool isKnown = type.index < types_.size() && !types_[type.index].head.empty();
  return isKnown ? types_[type.index] : makeText(type);
}

inline TraceWriter::ThreadText& TraceWriter::textOf(const Thread& thread) {
  if (thread.index >= threads_.size()) threads_.resize(thread.index + 1);
  ThreadText& text = threads_[thread.index];
  if (text.place.empty()) {
    text.place = R"(,"pid":)" + std::to_string(info_.processId) + R"(,"tid":)" +
                 std::to_string(thread.id) + R"(,"ts":)";
  }
  return text;
}

void TraceWriter::endSlice(const SliceStack& stack, const SliceEnd& end) {
  const Slice& slice = stack.back();
  const Category category = slice.type->category;
  const TypeText& type = textOf(*slice.type);
  const ThreadText& thread = textOf(*slice.thread);

  out_.write(type.head);
  if (category == Category::Step) out_.write(slice.number, "\"");
  out_.write(thread.place, Micros{slice.start - base_}, R"(,"dur":)",
             Micros{end.time - slice.start});
  if (type.hasId) out_.write(R"(,"args":{"External id":)");
  if (isApiCall(category)) {
    writeCallArguments(stack);
  } else {
    if (type.hasId) out_.write(slice.id);
    out_.write(type.arguments);
    if (slice.shapes) writeShapes(*slice.shapes);
  }
  if (end.attributes) writeAttributes(out_, *end.attributes, ",");
  if (slice.continued) out_.write(R"(,"continued":true)");
  if (end.cause == SliceEnd::Cause::Split) out_.write(R"(,"split":true)");
  if (end.cause == SliceEnd::Cause::Cut) out_.write(R"(,"cut":true)");
  out_.write("}}");

  if (thread.launchingSlice == slice.id) {
    out_.write(",\n", R"({"ph":"s","cat":"ac2g","name":"ac2g","id":)", slice.number, thread.place,
               Micros{slice.start - base_}, "}");
  }
  gpuRows_.endSlice(stack);
}

void TraceWriter::writeCallArguments(const SliceStack& stack) {
  const Slice& slice = stack.back();
  // Tools give GPU time to the range whose external id the launch carries.
  out_.write(stack.size() > 1 ? stack[stack.size() - 2].id : 0);
  if (slice.number != 0) out_.write(R"(,"correlation":)", slice.number);
  if (slice.call && !slice.call->stack.empty())
    out_.write(R"(,"Call stack":)", Quoted{slice.call->stack});
}

void TraceWriter::writeShapes(const Shapes& parameters) {
  writeList(out_, R"(,"Input Dims":[)", parameters, "]", [&](const Parameter& parameter) {
    writeList(out_, "[", parameter.dims, "]", [&](int64_t dim) { out_.write(dim); });
  });
  writeList(out_, R"(,"Input type":[)", parameters, "]",
            [&](const Parameter& parameter) { out_.write(Quoted{parameter.type}); });
  writeList(out_, R"(,"Input names":[)", parameters, "]",
            [&](const Parameter& parameter) { out_.write(Quoted{parameter.name}); });
  writeList(out_, R"(,"Concrete Inputs":[)", parameters, "]", [&](const Parameter& parameter) {
    // Its empty dimensions alone would look like those of a parameter that has none.
    const bool hasRankZero = parameter.hasDims && parameter.dims.empty() && parameter.value.empty();
    out_.write(Quoted{hasRankZero ? std::string_view("[]") : parameter.value});
  });
}

void TraceWriter::gpuWork(const SliceStack& launchStack, const GpuWork& work) {
  if (!launchStack.empty() && work.type != GpuWork::Type::Sync) {
    textOf(*launchStack.back().thread).launchingSlice = launchStack.back().id;
  }
  gpuRows_.addWork(launchStack, work);
}

void TraceWriter::memory(const Thread& thread, const SliceStack& /*stack*/,
                         const MemoryEvent& event) {
  const MemoryBlock& block = event.block;
  const Micros time{event.time - base_};
  if (block.kind != MemoryBlock::Kind::Segment) {
    const bool onDevice = isDevice(block.space);
    out_.write(",\n", R"({"ph":"i","s":"t","cat":"cpu_instant_event","name":"[memory]")",
               textOf(thread).place, time, R"(,"args":{"Device Type":)", onDevice ? 1 : 0,
               R"(,"Device Id":)", onDevice ? block.space - kFirstDeviceSpace : -1, R"(,"Addr":)",
               block.address, R"(,"Bytes":)", event.isFree ? "-" : "", block.size,
               R"(,"Total Allocated":)", event.allocatedAfter, R"(,"Total Reserved":)",
               event.reservedAfter, block.space == kPinnedSpace ? R"(,"pinned":true}})" : "}}");
  }
  out_.write(",\n", R"({"ph":"C","cat":"memory","name":"memory )", spaceName(block.space),
             R"(","pid":)", info_.processId, R"(,"tid":)", info_.processId, R"(,"ts":)", time,
             R"(,"args":{"allocated":)", event.allocatedAfter, R"(,"cached":)",
             std::max<int64_t>(event.reservedAfter - event.allocatedAfter, 0), "}}");
}

void TraceWriter::mark(const Thread& thread, const Mark& mark) {
  const RangeType& type = mark.type;
  out_.write(",\n", R"({"ph":"i","s":"t","cat":"cpu_instant_event","name":)", Quoted{type.name},
             textOf(thread).place, Micros{mark.time - base_}, R"(,"args":{)");
  if (!type.domain.empty()) out_.write(R"("domain":)", Quoted{type.domain});
  if (mark.attributes) writeAttributes(out_, *mark.attributes, type.domain.empty() ? "" : ",");
  out_.write("}}");
}

void TraceWriter::flow(const Flow& flow) {
  const auto writeEnd = [&](const Flow::End& end, std::string_view phase) {
    const std::string& place = textOf(*end.thread).place;
    // Perfetto ties an end to the slice that began last, even if that is over. This is that slice.
    out_.write(",\n", R"({"ph":"i","s":"t","cat":"flow","name":"flow")", place,
               Micros{end.time - base_}, "}");
    out_.write(",\n{", phase, R"(,"cat":"flow","name":"flow","id":)", flow.id, place,
               Micros{end.time - base_}, "}");
  };
  writeEnd(flow.source, R"("ph":"s")");
  writeEnd(flow.target, R"("ph":"f","bp":"e")");
}

void TraceWriter::counter(std::string_view name, double value, Nanos time) {
  // JSON has no number for these, and a loss that became NaN is worth a look.
  const bool isNumber = std::isfinite(value);
  out_.write(",\n", isNumber ? R"({"ph":"C")" : R"({"ph":"i","s":"p")",
             R"(,"cat":"counter","name":)", Quoted{name}, R"(,"pid":)", info_.processId,
             R"(,"tid":)", info_.processId, R"(,"ts":)", Micros{time - base_},
             R"(,"args":{"value":)");
  if (isNumber) {
    out_.write(value, "}}");
  } else {
    out_.write(Quoted{std::to_string(value)}, "}}");
  }
}

void TraceWriter::overhead(const TracingOverhead& overhead) {
  overheads_.push_back(overhead);
}

void TraceWriter::endTrace(const std::vector<const Thread*>& threads, const Losses& losses) {
  for (const Thread* thread : threads) {
    const std::string name =
        thread->name.empty() ? "thread " + std::to_string(thread->id) : thread->name;
    labelThread(out_, info_.processId, thread->id, name, thread->id);
  }

  // They come from several threads and share one row, so each starts where the last one ended.
  std::sort(overheads_.begin(), overheads_.end(),
            [](const auto& a, const auto& b) { return a.start < b.start; });
  Nanos latest = info_.start;
  for (const TracingOverhead& overhead : overheads_) {
    const Nanos start = std::max(overhead.start, latest);
    if (overhead.end <= start) continue;
    latest = overhead.end;
    out_.write(",\n", R"({"ph":"X","cat":"overhead","name":)", Quoted{overhead.name}, R"(,"pid":)",
               info_.processId, R"(,"tid":)", kOverheadRow, R"(,"ts":)", Micros{start - base_},
               R"(,"dur":)", Micros{latest - start}, R"(,"args":{}})");
  }
  if (!overheads_.empty()) {
    labelThread(out_, info_.processId, kOverheadRow, "CUPTI overhead", kOverheadRow);
  }

  gpuRows_.write(out_, base_, info_.devices);
  out_.write("\n],\n");
  writeAutoprofObject(losses);
  out_.write("}\n");
  out_.flush();
}

void TraceWriter::writeAutoprofObject(const Losses& losses) {
  out_.write(R"("autoprof":{"version":)", kFormatVersion, R"(,"host":)", Quoted{info_.host},
             R"(,"worker":)", Quoted{info_.worker}, R"(,"window":{"title":)", Quoted{info_.title},
             R"(,"step_kind":)", Quoted{info_.stepKind}, R"(,"ts":)", Micros{info_.start - base_},
             R"(,"dur":)", Micros{info_.end - info_.start}, "},\n", R"("options":)");
  writeTexts(out_, info_.options);
  out_.write(",\n", R"("metadata":)");
  writeTexts(out_, info_.metadata);
  writeList(out_, R"(,"lost":{)", losses.counts, "}",
            [&](const auto& loss) { out_.write(Quoted{loss.first}, ":", loss.second); });
  writeList(out_, R"(,"notes":[)", losses.notes, "]}",
            [&](const std::string& note) { out_.write(Quoted{note}); });
}

}  // namespace autoprof
