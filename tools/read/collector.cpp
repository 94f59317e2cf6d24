#include "read/collector.h"

#include <algorithm>
#include <tuple>

#include "read/header.h"
#include "support/text.h"

namespace autoprof {

struct Collector::Event {
  explicit Event(const Json& event) {
    for (const Json& member : event) {
      const std::string_view key = member.key;
      if (key == "ph")
        phase = member.text.empty() ? phase : member.text[0];
      else if (key == "ts")
        ts = &member;
      else if (key == "cat")
        category = member.text;
      else if (key == "dur")
        dur = &member;
      else if (key == "pid")
        pid = &member;
      else if (key == "tid")
        tid = &member;
      else if (key == "name")
        name = member.text;
      else if (key == "args")
        args = &member;
    }
  }
  const Json& operator[](std::string_view argument) const { return (*args)[argument]; }

  char phase = 0;
  std::string_view category;
  std::string_view name;
  const Json* ts = &kJsonNull;
  const Json* dur = &kJsonNull;
  const Json* pid = &kJsonNull;
  const Json* tid = &kJsonNull;
  const Json* args = &kJsonNull;
};

namespace {

std::optional<GpuWork::Type> workTypeOf(std::string_view category) {
  if (category == "kernel" || category == "Kernel") return GpuWork::Type::Kernel;
  if (category == "gpu_memcpy" || category == "Memcpy") return GpuWork::Type::Copy;
  if (category == "gpu_memset" || category == "Memset") return GpuWork::Type::Fill;
  if (category == "cuda_sync") return GpuWork::Type::Sync;
  return std::nullopt;
}

/// Ours that is nearest, and the name too if it is not just another for ours.
std::pair<Category, std::string_view> rangeCategoryOf(std::string_view category) {
  if (category == "cpu_op" || category == "Operator" || category.empty())
    return {Category::Range, {}};
  if (category == "cuda_runtime" || category == "Runtime") return {Category::CudaRuntime, {}};
  if (category == "cuda_driver") return {Category::CudaDriver, {}};
  if (category == "user_annotation") return {Category::Annotation, {}};
  if (endsWith(category, "_runtime")) return {Category::CudaRuntime, category};
  if (endsWith(category, "_driver")) return {Category::CudaDriver, category};
  return {Category::Range, category};
}

/// Whether it only repeats other events: the whole recording, or a range above its kernels.
bool isEcho(std::string_view category) {
  return category == "Trace" || category == "gpu_user_annotation";
}

template <class Integer = uint32_t>
Integer integerOf(const Json& value) {
  return static_cast<Integer>(value.integer().value_or(0));
}

std::array<uint32_t, 3> extentOf(const Json& list) {
  std::array<uint32_t, 3> extent{};
  size_t axis = 0;
  for (const Json& size : list) {
    if (axis < extent.size()) extent[axis++] = integerOf(size);
  }
  return extent;
}

float figureOf(const Json& value) {
  constexpr double kLargest = 1e9;
  const double figure = value.real().value_or(0);
  return figure > 0 && figure < kLargest ? static_cast<float>(figure) : 0;
}

void addWorkArgument(GpuWork& work, const Json& argument) {
  const std::string_view key = argument.key;
  KernelLaunch& kernel = work.kernel;
  if (key == "device")
    work.device = integerOf(argument);
  else if (key == "context")
    work.context = integerOf(argument);
  else if (key == "stream" || key == "waited for stream")
    work.stream = integerOf(argument);
  else if (key == "bytes")
    work.bytes = std::max<int64_t>(integerOf<int64_t>(argument), 0);
  else if (key == "grid")
    kernel.grid = extentOf(argument);
  else if (key == "block")
    kernel.block = extentOf(argument);
  else if (key == "registers per thread")
    kernel.registersPerThread = integerOf(argument);
  else if (key == "shared memory")
    kernel.sharedMemory = integerOf(argument);
  else if (key == "blocks per SM")
    kernel.blocksPerSm = figureOf(argument);
  else if (key == "warps per SM")
    kernel.warpsPerSm = figureOf(argument);
  else if (key == "est. achieved occupancy %")
    kernel.occupancyPercent = figureOf(argument);
  else if (key == "graph id")
    work.graphId = integerOf(argument);
  else if (key == "graph node id")
    work.graphNodeId = integerOf<uint64_t>(argument);
  else if (key == "captured in")
    work.capturedIn = argument.text;
}

auto detailsOf(const GpuWork& w) {
  const KernelLaunch& k = w.kernel;
  return std::tie(w.name, w.capturedIn, w.type, w.bytes, w.graphId, w.graphNodeId, w.device,
                  w.context, w.stream, k.grid, k.block, k.registersPerThread, k.sharedMemory,
                  k.blocksPerSm, k.warpsPerSm, k.occupancyPercent);
}

size_t hashOf(const GpuWork& work) {
  const KernelLaunch& kernel = work.kernel;
  size_t hash = std::hash<std::string_view>{}(work.name);
  for (const uint64_t part : std::initializer_list<uint64_t>{
           work.bytes, work.graphNodeId, work.device, work.stream, kernel.grid[0], kernel.grid[1],
           kernel.grid[2], kernel.block[0], kernel.block[1], kernel.sharedMemory}) {
    hash = hash * 1'000'003 + part;
  }
  return hash;
}

std::optional<Space> spaceOnDevice(int64_t device) {
  if (device < 0 || device >= kMostDevices) return std::nullopt;
  return deviceSpace(static_cast<unsigned>(device));
}

std::optional<Space> spaceNamed(std::string_view name) {
  constexpr std::string_view kDevice = "cuda:";
  if (name == spaceName(kHostSpace)) return kHostSpace;
  if (name == spaceName(kPinnedSpace)) return kPinnedSpace;
  if (!startsWith(name, kDevice)) return std::nullopt;
  return spaceOnDevice(parseInteger(name.substr(kDevice.size())).value_or(-1));
}

/// Low enough that sinks may add up millions.
std::optional<int64_t> bytesOf(const Json& value) {
  constexpr int64_t kMostBytes = int64_t{1} << 48;
  const std::optional<int64_t> bytes = value.integer();
  return bytes && *bytes <= kMostBytes && *bytes >= -kMostBytes ? bytes : std::nullopt;
}

}  // namespace

void Collector::add(const Json& json) {
  const Event event(json);
  // No report needs arrows: launches have their correlation ids.
  if (event.phase == 's' || event.phase == 't' || event.phase == 'f') return;
  if (event.phase == 'M') {
    rows_.addLabel(json);
    return;
  }
  const EventTimes times(*event.ts, *event.dur);
  if (!times.start || (event.phase == 'X' && !times.duration)) {
    if (!isEcho(event.category)) trace_.losses.add("events_without_time");
    return;
  }
  const Nanos time = *times.start;
  switch (event.phase) {
    case 'X':
    case 'B':
      addSpan(event, time, time + times.duration.value_or(0));
      break;
    case 'E':
      pairing_.end(rowOf(event), event.name, time);
      break;
    case 'C':
      addCounters(event, time);
      break;
    case 'i':
    case 'I':
    case 'R':
      addMoment(event, time);
      break;
    default:
      trace_.losses.add("events_of_unknown_phase");
  }
}

void Collector::addMoment(const Event& event, Nanos time) {
  // PyTorch marks the ends of its recording, on rows that are no threads.
  if (startsWith(event.name, "Iteration Start: ") || event.name == "Record Window End") return;
  if (event.name == "[memory]") {
    addMemory(event, time);
  } else if (event.category == "counter") {
    addCounters(event, time);
  } else {
    addInstant(event, StoredInstant::Kind::Mark, time).type =
        trace_.types.intern(event.name, Category::Annotation, event["domain"].text).index;
  }
}

uint32_t Collector::rowOf(const Event& event) {
  return rows_.indexOf(event.pid->identifier(), event.tid->identifier());
}

void Collector::addSpan(const Event& event, Nanos start, Nanos end) {
  Nanos* storedEnd = nullptr;
  const auto place = [&](auto& stored) {
    stored.start = start;
    stored.end = end;
    storedEnd = &stored.end;
  };
  if (const std::optional<GpuWork::Type> type = workTypeOf(event.category)) {
    place(addWork(event, *type));
  } else if (event.category == "overhead") {
    place(overheads_.emplace_back(TracingOverhead{trace_.gpu.strings.keep(event.name)}));
  } else if (!isEcho(event.category)) {
    const auto [category, foreignCategory] = rangeCategoryOf(event.category);
    place(addRange(event, category, foreignCategory));
  }
  if (event.phase == 'B') {
    pairing_.begin(rowOf(event), event.name, start, storedEnd);
  }
}

StoredRange& Collector::addRange(const Event& event, Category category,
                                 std::string_view foreignCategory) {
  StoredRange& range = trace_.ranges.emplace_back();
  range.order = static_cast<uint32_t>(trace_.ranges.size());
  range.thread = rowOf(event);
  RangeType type{event.name, category, {}, 0, {}, 0, foreignCategory};
  bool isStep = foreignCategory.empty() && startsWith(event.name, kOwnStepName) &&
                event.name.rfind('#') == kOwnStepName.size();
  for (const Json& argument : *event.args) {
    const std::string_view key = argument.key;
    if (key == "correlation" && isApiCall(category))
      range.number = integerOf<int64_t>(argument);
    else if (key == "Input Dims" || key == "Input dims")
      range.shapes = trace_.shapes.add(argument, *event.args);
    else if (key == "file")
      type.file = argument.text;
    else if (key == "line")
      type.line = integerOf(argument);
    else if (key == "domain")
      type.domain = argument.text;
    else if (key == "metrics")
      addMetrics(range, argument);
    else if (key == "step")
      isStep |= argument.isTrue();
    else if (key == "continued" && argument.isTrue())
      range.flags |= StoredRange::kContinued;
    else if (key == "split" && argument.isTrue())
      range.flags |= StoredRange::kSplit;
    else if (key == "cut" && argument.isTrue())
      range.flags |= StoredRange::kCut;
  }
  if (const size_t sign = isStep ? event.name.rfind('#') : std::string_view::npos;
      sign != std::string_view::npos) {
    if (const std::optional<int64_t> number = parseInteger(event.name.substr(sign + 1))) {
      type.name = event.name.substr(0, sign);
      type.category = Category::Step;
      range.number = *number;
    }
  }
  range.type = trace_.types.intern(type).index;
  return range;
}

void Collector::addMetrics(const StoredRange& range, const Json& metrics) {
  if (metrics.kind != Json::Kind::Object) return;
  for (const Json& metric : metrics) {
    const std::optional<double> amount = metric.real();
    if (amount) trace_.metrics[range.order][std::string(metric.key)] = *amount;
  }
}

StoredWork& Collector::addWork(const Event& event, GpuWork::Type type) {
  GpuWork details;
  details.name = event.name;
  details.type = type;
  details.device = integerOf(*event.pid);
  if (type != GpuWork::Type::Sync) details.stream = integerOf(*event.tid);
  for (const Json& argument : *event.args) addWorkArgument(details, argument);

  std::deque<GpuWork>& known = trace_.workDetails;
  const auto [entry, isNew] = workDetailsByHash_.try_emplace(hashOf(details));
  if (isNew || detailsOf(known[entry->second]) != detailsOf(details)) {
    details.name = trace_.gpu.strings.keep(details.name);
    details.capturedIn = trace_.gpu.strings.keep(details.capturedIn);
    entry->second = static_cast<uint32_t>(known.size());
    known.push_back(details);
  }
  return trace_.work.emplace_back(
      StoredWork{0, 0, integerOf<int64_t>(event["correlation"]), entry->second});
}

StoredInstant& Collector::addInstant(const Event& event, StoredInstant::Kind kind, Nanos time) {
  StoredInstant& instant = trace_.instants.emplace_back();
  instant.kind = kind;
  instant.time = time;
  instant.order = static_cast<uint32_t>(trace_.instants.size());
  instant.thread = rowOf(event);
  return instant;
}

void Collector::addMemory(const Event& event, Nanos time) {
  std::optional<Space> space = event["pinned"].isTrue() ? kPinnedSpace : kHostSpace;
  if (integerOf(event["Device Type"]) != 0)
    space = spaceOnDevice(integerOf<int64_t>(event["Device Id"]));
  const std::optional<int64_t> bytes = bytesOf(event["Bytes"]);
  if (!space || !bytes) {
    trace_.losses.add("events_unreadable");
    return;
  }

  StoredInstant& change = addInstant(event, StoredInstant::Kind::Block, time);
  change.space = *space;
  change.bytes = *bytes;
  change.address = integerOf<uint64_t>(event["Addr"]);
  change.allocated = bytesOf(event["Total Allocated"]).value_or(StoredInstant::kUnknown);
  change.reserved = bytesOf(event["Total Reserved"]).value_or(StoredInstant::kUnknown);
}

void Collector::addCounters(const Event& event, Nanos time) {
  constexpr std::string_view kMemory = "memory ";
  const bool isOfMemory = event.category == "memory" && startsWith(event.name, kMemory);
  if (const auto space =
          isOfMemory ? spaceNamed(event.name.substr(kMemory.size())) : std::nullopt) {
    // Our curves repeat each [memory] event, and are all there is of a pool's segments.
    const int64_t allocated = bytesOf(event["allocated"]).value_or(0);
    const int64_t reserved = allocated + bytesOf(event["cached"]).value_or(0);
    const StoredInstant* last = trace_.instants.empty() ? nullptr : &trace_.instants.back();
    if (last && last->kind == StoredInstant::Kind::Block && last->time == time &&
        std::max(last->reserved, last->allocated) == reserved) {
      return;
    }
    StoredInstant& change = addInstant(event, StoredInstant::Kind::Segment, time);
    change.space = *space;
    change.allocated = allocated;
    change.reserved = reserved;
    return;
  }
  for (const Json& series : *event.args) {
    const std::optional<double> value = series.real();
    if (!value) continue;
    std::string name(event.name);
    if (series.key != "value") name.append(" ").append(series.key);
    StoredInstant& sample = addInstant(event, StoredInstant::Kind::Counter, time);
    sample.type = trace_.types.intern(name, Category::Annotation).index;
    sample.value = *value;
  }
}

void Collector::cutUnendedPairs() {
  const Nanos last = pairing_.latest();
  const auto cut = [&](auto& stored) {
    if (stored.end != Pairing::kNoEnd) return false;
    stored.end = last;
    trace_.losses.add("ranges_cut");
    return true;
  };
  for (StoredRange& range : trace_.ranges) {
    if (cut(range)) range.flags |= StoredRange::kCut;
  }
  std::for_each(trace_.work.begin(), trace_.work.end(), cut);
  std::for_each(overheads_.begin(), overheads_.end(), cut);
}

void Collector::finish() {
  trace_.losses.add("unmatched_ends", pairing_.finish());
  cutUnendedPairs();
  trace_.gpu.overheads.assign(overheads_.begin(), overheads_.end());

  // Python's own threads may be under pid 0.
  const auto main = std::find_if(
      trace_.ranges.begin(), trace_.ranges.end(),
      [&](const auto& range) { return trace_.types[range.type].foreignCategory.empty(); });
  rows_.describe(main == trace_.ranges.end() ? 0 : main->thread, trace_);
}

}  // namespace autoprof
