#include "read/cpu_reader.h"

#include <array>

#include "write/cpu_events.h"

namespace autoprof {
namespace {

// Longer than any window, and short enough that sums cannot overflow.
constexpr Nanos kLongest = Nanos{1} << 52U;
constexpr Nanos kLargestWeight = UINT32_MAX;

/// The first items of an array. Those that it lacks are null.
template <size_t Count>
std::array<const Json*, Count> itemsOf(const Json& array) {
  std::array<const Json*, Count> items{};
  items.fill(&kJsonNull);
  size_t count = 0;
  for (const Json& item : array) {
    if (count < Count) items[count++] = &item;
  }
  return items;
}

void readStack(const Json& arguments, StoredTrace& trace) {
  CodeStack stack;
  for (const Json& frame : arguments["frames"]) {
    const auto [function, file, line, module] = itemsOf<4>(frame);
    stack.frames.push_back({std::string(function->text), std::string(file->text),
                            static_cast<uint32_t>(line->integer().value_or(0)),
                            std::string(module->text)});
  }
  stack.hotFrame = static_cast<uint32_t>(arguments["hot"].integer().value_or(0));
  stack.inKernel = arguments["kernel"].isTrue();
  const std::optional<int64_t> id = arguments["id"].integer();
  if (id && stack.hotFrame < stack.frames.size()) trace.codeStacks[*id] = std::move(stack);
}

void readSample(const Json& sample, uint32_t thread, StoredTrace& trace) {
  const auto [timeItem, weightItem, stack] = itemsOf<3>(sample);
  const std::optional<Nanos> time = timeItem->microsAsNanos();
  const Nanos weight = weightItem->microsAsNanos().value_or(0);
  if (time && weight > 0 && weight <= kLargestWeight) {
    trace.samples.push_back({*time, weight, stack->integer().value_or(-1), thread});
  } else {
    trace.losses.add("events_unreadable");
  }
}

void readInterval(const Json& interval, uint32_t thread, StoredTrace& trace) {
  const auto [startItem, durationItem, name] = itemsOf<3>(interval);
  const std::optional<Nanos> start = startItem->microsAsNanos();
  const Nanos duration = durationItem->microsAsNanos().value_or(-1);
  for (const RunState state : {RunState::Running, RunState::Ready, RunState::Blocked}) {
    if (name->text != nameOf(state) || !start || duration < 0 || duration > kLongest) continue;
    trace.intervals.push_back({{*start, *start + duration, state}, thread});
    return;
  }
  trace.losses.add("events_unreadable");
}

}  // namespace

bool readCpuEvent(const Json& event, Rows& rows, StoredTrace& trace) {
  const std::string_view name = event["name"].text;
  const Json& arguments = event["args"];
  if (name == kCodeStackEvent) {
    readStack(arguments, trace);
    return true;
  }
  if (name != kSamplesEvent && name != kThreadStatesEvent) return false;
  const uint32_t thread = rows.indexOf(event["pid"].identifier(), event["tid"].identifier());
  for (const Json& sample : arguments["samples"]) readSample(sample, thread, trace);
  for (const Json& interval : arguments["states"]) readInterval(interval, thread, trace);
  return true;
}

StepUsage usageIn(const Json& arguments) {
  constexpr int64_t kUnknown = StepUsage::kUnknown;
  const StepUsage usage{arguments["running_us"].microsAsNanos().value_or(kUnknown),
                        arguments["ready_us"].microsAsNanos().value_or(kUnknown),
                        arguments["page_faults"].integer().value_or(kUnknown),
                        arguments["throttles"].integer().value_or(kUnknown)};
  return isSound(usage) ? usage : StepUsage();
}

}  // namespace autoprof
