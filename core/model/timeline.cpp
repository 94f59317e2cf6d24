#include "model/timeline.h"

#include <algorithm>
#include <tuple>

#include "support/text.h"

namespace autoprof {
namespace {

// Viewers guess the nesting at equal times, and they round times to about a nanosecond.
constexpr Nanos kSmallestGap = 2;

// CUPTI's clock and ours differ slightly, so a call's range is looked up this far inside the call.
constexpr Nanos kClockTolerance = 1000;

// Each is a column, and a name that holds a number would make one for every call.
constexpr size_t kMostMetrics = 64;

// Above any thread id that Linux gives.
constexpr uint32_t kFirstSpareThreadId = 10'000'000;

std::string_view withoutTrailing(std::string_view name, char opening, char closing) {
  if (name.empty() || name.back() != closing) return name;
  int depth = 0;
  for (size_t i = name.size(); i-- > 0;) {
    depth += (name[i] == closing) - (name[i] == opening);
    if (depth == 0) return name.substr(0, i);
  }
  return name;
}

/// Whether an NVTX range only repeats ours, as one named by `__func__` does.
bool repeatsName(std::string_view foreign, std::string_view ours) {
  const std::string_view unlabelled = withoutTrailing(ours, '[', ']');
  const std::string_view plain = withoutTrailing(unlabelled, '<', '>');
  if (foreign == ours || foreign == unlabelled || foreign == plain) return true;
  return endsWith(plain, foreign) && endsWith(plain.substr(0, plain.size() - foreign.size()), "::");
}

}  // namespace

Timeline::Timeline(EventSink& sink, const TraceInfo& info, const GpuRecords& gpu, Times times)
    : sink_(sink),
      gpu_(gpu),
      join_(gpu, info.start, info.end),
      end_(info.end),
      smallestGap_(times == Times::Exact ? 0 : kSmallestGap) {
  callEdges_.reserve(2 * join_.launches.size());
  for (uint32_t i = 0; i < join_.launches.size(); ++i) {
    const ApiCall& call = *join_.launches[i].call;
    const Nanos duration = std::max<Nanos>(call.end - call.start, 0);
    callEdges_.push_back({call.start + std::min(duration / 2, kClockTolerance), i, false});
    callEdges_.push_back({call.start + duration, i, true});
  }
  std::sort(callEdges_.begin(), callEdges_.end(), [](const CallEdge& a, const CallEdge& b) {
    return std::tie(a.time, a.launch, a.isEnd) > std::tie(b.time, b.launch, b.isEnd);
  });

  sink_.beginTrace(info);
  for (const TracingOverhead& overhead : gpu_.overheads) {
    if (overhead.start >= info.start && overhead.start <= info.end) sink_.overhead(overhead);
  }
}

void Timeline::interleave(const std::vector<MemoryEvent>& events) {
  nextMemoryEvent_ = events.data();
  endOfMemoryEvents_ = events.data() + events.size();
}

Timeline::Row& Timeline::row(uint32_t threadId) {
  Row*& row = rowsByThread_[threadId];
  if (!row) {
    row = &rows_.emplace_back();
    row->thread_ = {threadId, static_cast<uint32_t>(rows_.size() - 1), {}};
  }
  return *row;
}

Timeline::Row& Timeline::spareRow(Nanos time, std::string_view title) {
  std::vector<Row*>& rows = spareRows_[title];
  for (Row* spare : rows) {
    if (spare->stack_.empty() && spare->latest_ <= time) return *spare;
  }
  Row& spare = row(kFirstSpareThreadId + spareRowCount_++);
  rows.push_back(&spare);
  spare.thread_.name = std::string(title) + ' ' + std::to_string(rows.size());
  return spare;
}

void Timeline::open(Row& row, const Opening& range, Nanos time) {
  reach(row, time);
  const bool isLive = smallestGap_ > 0;
  if (isLive && range.type->category == Category::Annotation && !row.stack_.empty()) {
    const RangeType& around = *row.stack_.back().type;
    if (around.category == Category::Range && repeatsName(range.type->name, around.name)) return;
  }
  push(row, range, time);
}

void Timeline::openAround(Row& row, const Opening& range, const std::vector<Key>& endingSooner,
                          Nanos time) {
  reach(row, time);
  const auto outermost =
      std::find_first_of(row.entries_.begin(), row.entries_.end(), endingSooner.begin(),
                         endingSooner.end(), [](auto& entry, Key key) { return entry.key == key; });
  const auto suspended = suspendFrom(row, outermost - row.entries_.begin(), time);
  push(row, range, time);
  resume(row, suspended, time);
}

void Timeline::close(Row& row, Key key, Nanos time, SliceEnd::Cause cause) {
  reach(row, time);
  size_t depth = row.entries_.size();
  while (depth > 0 && row.entries_[depth - 1].key != key) --depth;
  if (depth == 0) return;
  if (cause == SliceEnd::Cause::Split) {
    row.awaitingResume_[key] = {row.stack_[depth - 1], row.entries_[depth - 1]};
  }
  if (depth == row.entries_.size()) {
    pop(row, time, cause);
    return;
  }
  const auto suspended = suspendFrom(row, depth, time);
  pop(row, time, cause);
  resume(row, suspended, time);
}

void Timeline::resume(Row& row, Key key, Nanos time) {
  if (const auto piece = row.awaitingResume_.extract(key)) {
    resume(row, std::vector{piece.mapped()}, time);
  }
}

void Timeline::memory(const MemoryEvent& event) {
  const Row& maker = row(event.threadId);
  sink_.memory(maker.thread_, maker.stack_, event);
}

Attributes* Timeline::innermostAttributes(Row& row) {
  const size_t depth = row.stack_.size() - (row.openCall_ ? 1 : 0);
  if (depth > 0) return &row.attributes_[depth - 1];
  losses_.add("attributes_without_range");
  return nullptr;
}

void Timeline::setArgument(Row& row, std::string_view name, ArgumentValue value) {
  Attributes* attributes = innermostAttributes(row);
  if (!attributes) return;
  auto& arguments = attributes->arguments;
  if (arguments.size() < Attributes::kMostArguments || arguments.count(name) > 0) {
    arguments.insert_or_assign(std::string(name), std::move(value));
  } else {
    losses_.add("too_many_attributes");
  }
}

void Timeline::addMetric(Row& row, std::string_view name, double amount) {
  if (!isSummable(amount)) {
    losses_.add("metrics_out_of_range");
    return;
  }
  auto known = metricNames_.find(name);
  if (known == metricNames_.end() && metricNames_.size() < kMostMetrics) {
    known = metricNames_.emplace(name).first;
  }
  if (known == metricNames_.end()) {
    losses_.add("too_many_attributes");
  } else if (Attributes* attributes = innermostAttributes(row)) {
    attributes->metrics[*known] += amount;
  }
}

/// Viewers tie an arrow to the slice that is open at its time, and report one that has none.
std::optional<Flow::End> Timeline::placeFlowEnd(Row& row, Nanos time) {
  reach(row, time);
  if (row.stack_.empty()) return std::nullopt;
  row.latest_ = std::max(time, row.latest_ + smallestGap_);
  return Flow::End{&row.thread_, row.latest_};
}

void Timeline::beginFlow(Row& row, uint64_t id, Nanos time) {
  losses_.add("flow_ends_unpaired", openFlows_.erase(id));
  if (const std::optional<Flow::End> source = placeFlowEnd(row, time)) {
    openFlows_.emplace(id, *source);
  } else {
    losses_.add("flow_ends_unpaired");
  }
}

void Timeline::endFlow(Row& row, uint64_t id, Nanos time) {
  const auto source = openFlows_.extract(id);
  // The source may have been moved a little, to keep it apart from its neighbours.
  const auto target = source
                          ? placeFlowEnd(row, std::max(time, source.mapped().time + smallestGap_))
                          : std::nullopt;
  if (target) {
    sink_.flow({++flowCount_, source.mapped(), *target});
  } else {
    losses_.add("flow_ends_unpaired", source ? 2 : 1);
  }
}

void Timeline::mark(Row& row, const Mark& mark) {
  passOtherEvents(mark.time);
  sink_.mark(row.thread_, mark);
}

void Timeline::counter(std::string_view name, double value, Nanos time) {
  passOtherEvents(time);
  sink_.counter(name, value, time);
}

void Timeline::finish(Losses losses, const std::function<std::string(uint32_t)>& threadName) {
  // Calls that began in the window's last moment are looked up just past it.
  passOtherEvents(end_ + kClockTolerance);
  std::vector<const Thread*> threads;
  for (Row& row : rows_) {
    losses.add("ranges_cut", row.stack_.size());
    while (!row.stack_.empty()) pop(row, end_, SliceEnd::Cause::Cut);
    if (row.thread_.name.empty()) row.thread_.name = threadName(row.thread_.id);
    threads.push_back(&row.thread_);
  }
  for (const GpuWork* work : join_.workWithoutLaunch) {
    sink_.gpuWork({}, *work);
    if (work->type != GpuWork::Type::Sync) losses.add("gpu_work_without_launch");
  }
  losses.add("gpu_work_before_launch", join_.workBeforeLaunch);
  losses.add(losses_);
  losses.add("flow_ends_unpaired", openFlows_.size());
  sink_.endTrace(threads, losses);
}

/// Brings a row up to one of its own events, by which time its API call must have returned.
inline void Timeline::reach(Row& row, Nanos time) {
  if (!callEdges_.empty() || nextMemoryEvent_ != endOfMemoryEvents_) passOtherEvents(time);
  if (row.openCall_) endCall(row, time);
}

void Timeline::passOtherEvents(Nanos time) {
  for (; nextMemoryEvent_ != endOfMemoryEvents_ && nextMemoryEvent_->time <= time;
       ++nextMemoryEvent_) {
    passCallEdges(nextMemoryEvent_->time);
    memory(*nextMemoryEvent_);
  }
  passCallEdges(time);
}

void Timeline::passCallEdges(Nanos time) {
  for (; !callEdges_.empty() && callEdges_.back().time <= time; callEdges_.pop_back()) {
    const CallEdge& edge = callEdges_.back();
    const GpuJoin::Launch& launch = join_.launches[edge.launch];
    Row& caller = row(launch.call->threadId);
    if (!edge.isEnd) {
      beginCall(caller, launch);
    } else if (caller.openCall_ == launch.call) {
      endCall(caller, edge.time);
    }
  }
}

void Timeline::beginCall(Row& row, const GpuJoin::Launch& launch) {
  const ApiCall& call = *launch.call;
  if (row.openCall_) endCall(row, call.start);
  const Category category = call.isDriver ? Category::CudaDriver : Category::CudaRuntime;
  push(row, {&types_.intern(call.name, category), 0, launch.correlation, nullptr, &call},
       call.start);
  row.openCall_ = &call;
  for (size_t i = launch.firstWork; i < launch.endWork; ++i) {
    sink_.gpuWork(row.stack_, *join_.launchedWork[i]);
  }
}

void Timeline::endCall(Row& row, Nanos latest) {
  pop(row, std::min(row.openCall_->end, latest), SliceEnd::Cause::Finished);
  row.openCall_ = nullptr;
}

void Timeline::push(Row& row, const Opening& range, Nanos time) {
  row.latest_ = std::max(time, row.latest_ + smallestGap_);
  uint32_t enclosingStep =
      row.entries_.empty() ? Slice::kNoStep : row.entries_.back().enclosingStep;
  if (range.type->category == Category::Step) {
    enclosingStep = stepCount_++;
    openSteps_.push_back(enclosingStep);
  }
  const bool borrowsStep = enclosingStep == Slice::kNoStep && !openSteps_.empty();
  // Filled in place: copying a struct that was just built stalls the CPU.
  Row::Entry& entry = row.entries_.emplace_back();
  entry.key = range.key;
  entry.wholeStart = row.latest_;
  entry.enclosingStep = enclosingStep;
  Slice& slice = row.stack_.emplace_back();
  slice.type = range.type;
  slice.thread = &row.thread_;
  slice.start = row.latest_;
  slice.id = ++sliceCount_;
  slice.number = range.number;
  if (range.shapes) slice.shapes = range.shapes;
  slice.call = range.call;
  slice.step = borrowsStep ? openSteps_.back() : enclosingStep;
  slice.isBesideStep = borrowsStep;
  sink_.beginSlice(row.stack_);
}

void Timeline::pop(Row& row, Nanos time, SliceEnd::Cause cause) {
  row.latest_ = std::max(time, row.latest_ + smallestGap_);
  SliceEnd end{row.latest_, row.latest_ - row.entries_.back().wholeStart, cause};
  if (row.attributes_.empty()) {
    sink_.endSlice(row.stack_, end);
  } else {
    const auto attributes = row.attributes_.extract(row.stack_.size() - 1);
    if (attributes) end.attributes = &attributes.mapped();
    sink_.endSlice(row.stack_, end);
  }
  const Slice& slice = row.stack_.back();
  if (slice.type->category == Category::Step && cause != SliceEnd::Cause::Split) {
    openSteps_.erase(std::find(openSteps_.begin(), openSteps_.end(), slice.step));
  }
  row.stack_.pop_back();
  row.entries_.pop_back();
}

std::vector<Timeline::Suspended> Timeline::suspendFrom(Row& row, size_t depth, Nanos time) {
  std::vector<Suspended> suspended;
  for (size_t i = depth; i < row.stack_.size(); ++i) {
    suspended.push_back({row.stack_[i], row.entries_[i]});
  }
  while (row.stack_.size() > depth) pop(row, time, SliceEnd::Cause::Split);
  return suspended;
}

void Timeline::resume(Row& row, const std::vector<Suspended>& suspended, Nanos time) {
  for (auto [slice, entry] : suspended) {
    row.latest_ = std::max(time, row.latest_ + smallestGap_);
    if (slice.type->category != Category::Step) {
      entry.enclosingStep =
          row.entries_.empty() ? Slice::kNoStep : row.entries_.back().enclosingStep;
      slice.step = entry.enclosingStep;
      slice.isBesideStep = false;
    }
    slice.start = row.latest_;
    slice.id = ++sliceCount_;
    slice.continued = true;
    row.entries_.push_back(entry);
    row.stack_.push_back(slice);
    sink_.beginSlice(row.stack_);
  }
}

}  // namespace autoprof
