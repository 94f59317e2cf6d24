#include "write/memory_summary.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "model/memory_leaks.h"
#include "model/pytorch.h"
#include "support/format.h"
#include "support/text.h"
#include "write/memory_pickle.h"
#include "write/text_table.h"

namespace autoprof {
namespace {

/// As in "train.py(12): main".
bool isPythonFrame(const StackFrame& frame) {
  return frame.name.find(".py(") != std::string::npos &&
         frame.name.find("): ") != std::string::npos;
}

/// PyTorch's stacks are deep. A module's path names those around it, and users know `aten::linear`
/// and not the `aten::empty` inside it. Of Python's frames, the innermost outside PyTorch counts.
std::string ownerName(const MemorySnapshot& snapshot, StackId ranges) {
  const std::vector<StackFrame>& frames = snapshot.rangeStacks.at(ranges);
  const auto caller = std::find_if(frames.begin(), frames.end(), [](const StackFrame& frame) {
    return isPythonFrame(frame) && !startsWith(frame.name, "torch/");
  });
  std::string name;
  std::string_view outer;
  for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame) {
    if (isPythonFrame(*frame) && frame.base() - 1 != caller) continue;
    std::string_view part = frame->name;
    if (part == kBackwardPass) continue;
    if (startsWith(part, "aten::") && startsWith(outer, "aten::")) continue;
    if (startsWith(outer, kNodePrefix) && outer.substr(kNodePrefix.size()) == part) continue;
    outer = part;
    if (startsWith(part, kModulePrefix)) name.clear();
    if (startsWith(part, kNodePrefix)) part.remove_prefix(kNodePrefix.size());
    name.append(name.empty() ? "" : " > ").append(part);
  }
  return name.empty() ? "(outside all ranges)" : name;
}

std::string inStep(const MemorySnapshot& snapshot, StepKey step) {
  return step == 0 ? "" : " in " + printable(snapshot.stepNames.at(step));
}

std::string describeSize(uint64_t bytes) {
  const auto asSigned = static_cast<int64_t>(bytes);
  if (asSigned >= 0) return format("{} ({} bytes)", formatBytes(asSigned), bytes);
  return format("{:.1f} EiB ({} bytes, or {} as a signed number)",
                static_cast<double>(bytes) / 0x1p60, bytes, asSigned);
}

bool isLibraryFrame(const StackFrame& frame) {
  for (const char* prefix : {"operator new", "std::", "__gnu_cxx::", "cudaMalloc", "cudaHost"}) {
    if (startsWith(frame.name, prefix)) return true;
  }
  for (const char* module : {"libc.so", "libstdc++.so", "libc++.so", "libcudart.so"}) {
    if (startsWith(frame.file, module)) return true;
  }
  return frame.file.find("/include/c++/") != std::string::npos;
}

/// The innermost native frame that is not the standard library's or CUDA's.
std::string callerName(const MemorySnapshot& snapshot, StackId native) {
  const std::vector<StackFrame>& frames = snapshot.nativeStacks.at(native);
  if (frames.empty()) return "(unknown)";
  const auto own = std::find_if_not(frames.begin(), frames.end(), isLibraryFrame);
  const StackFrame& frame = own == frames.end() ? frames.front() : *own;
  if (frame.line == 0) return frame.name;
  return format("{} ({}:{})", frame.name, frame.file.substr(frame.file.rfind('/') + 1), frame.line);
}

struct Holder {
  std::string name;
  int64_t bytes = 0;
};

std::vector<Holder> largestFirst(std::vector<Holder> holders) {
  std::stable_sort(holders.begin(), holders.end(),
                   [](const Holder& a, const Holder& b) { return a.bytes > b.bytes; });
  return holders;
}

/// Of the live blocks that pass the filter, the largest first. Empty without native stacks.
template <class Filter>
std::vector<Holder> callersOf(const MemorySnapshot& snapshot, Filter passes) {
  if (snapshot.nativeStacks.size() <= 1) return {};
  std::map<StackId, int64_t> byStack;
  for (const MemoryBlock& block : snapshot.live) {
    if (block.kind == MemoryBlock::Kind::Segment || !passes(block)) continue;
    byStack[block.native] += static_cast<int64_t>(block.size);
  }
  std::map<std::string, int64_t> byName;
  for (const auto& [native, bytes] : byStack) byName[callerName(snapshot, native)] += bytes;
  std::vector<Holder> callers;
  callers.reserve(byName.size());
  for (const auto& [name, bytes] : byName) callers.push_back({name, bytes});
  return largestFirst(std::move(callers));
}

class MemorySummary {
 public:
  MemorySummary(const MemorySnapshot& snapshot, const TableOptions& options, size_t lineWidth)
      : snapshot_(snapshot), layout_(TextTable::layoutFor(options, lineWidth)) {}

  std::string render() const {
    if (snapshot_.totals.empty()) return "No memory was allocated.\n";
    const std::vector<Keeper> keepers = namesakesJoined(findKeepers(snapshot_));
    const auto& failure = snapshot_.failure;
    std::string text = failure ? "Out of memory: " + describeFailure(snapshot_, *failure) + "\n\n"
                               : headline(keepers);
    text += totals();
    if (!failure) text += kept(keepers);
    for (const auto& [space, totals] : snapshot_.totals) {
      if (failure) text += owners("Live now on " + spaceName(space), totals, &OwnerTotals::current);
      text += owners("Live at the peak of " + spaceName(space) + inStep(snapshot_, totals.peakStep),
                     totals, &OwnerTotals::atPeak);
      text += nativeCallers(space);
    }
    return text + growth();
  }

 private:
  /// Possible leaks stay apart, as each has a rate of its own.
  std::vector<Keeper> namesakesJoined(const std::vector<Keeper>& keepers) const {
    std::vector<Keeper> joined;
    std::map<std::pair<Space, std::string>, size_t> places;
    for (const Keeper& keeper : keepers) {
      size_t place = joined.size();
      if (!keeper.looksLikeLeak) {
        place = places.try_emplace({keeper.space, ownerName(snapshot_, keeper.ranges)}, place)
                    .first->second;
      }
      if (place == joined.size()) {
        joined.push_back(keeper);
      } else {
        joined[place].growth += keeper.growth;
        joined[place].steps = std::max(joined[place].steps, keeper.steps);
      }
    }
    std::stable_sort(joined.begin(), joined.end(), [](const Keeper& a, const Keeper& b) {
      return std::tie(a.looksLikeLeak, a.growth) > std::tie(b.looksLikeLeak, b.growth);
    });
    return joined;
  }

  std::string headline(const std::vector<Keeper>& keepers) const {
    if (keepers.empty() || !keepers.front().looksLikeLeak) return {};
    const Keeper& worst = keepers.front();
    const size_t steps = snapshot_.growth.size();
    std::string text =
        format("Possible leak: {} keeps {} a step on {}, {}in {} of {} steps\n",
               quote(ownerName(snapshot_, worst.ranges)), formatBytes(worst.perStep),
               spaceName(worst.space), worst.steps < steps ? "on average; it grew " : "",
               worst.steps, steps);
    const std::set<StepKey> ofWindow = stepsOf(snapshot_);
    const std::vector<Holder> callers = callersOf(snapshot_, [&](const MemoryBlock& block) {
      return block.space == worst.space && block.ranges == worst.ranges &&
             ofWindow.count(block.step) > 0;
    });
    if (!callers.empty()) text += "  mostly from " + printable(callers.front().name) + '\n';
    return text + '\n';
  }

  std::string totals() const {
    const std::map<Space, int> devices = pickledDevices(snapshot_);
    TextTable table({"Memory", "Current", "Peak", "Allocated", "Freed", "Allocations", "Reserved",
                     "Peak reserved", "Viewer's device"});
    for (const auto& [space, totals] : snapshot_.totals) {
      table.addRow({spaceName(space), formatBytes(totals.current), formatBytes(totals.peak),
                    formatBytes(totals.allocated), formatBytes(totals.freed),
                    std::to_string(totals.allocations), formatBytes(totals.reserved),
                    formatBytes(totals.peakReserved), std::to_string(devices.at(space))});
    }
    return table.render(layout_);
  }

  std::string kept(const std::vector<Keeper>& keepers) const {
    TextTable table({"Not given back", "On", "Growth", "Per step", "Steps"});
    for (size_t i = 0; i < layout_.shownOf(keepers.size()); ++i) {
      const Keeper& keeper = keepers[i];
      table.addRow(
          {ownerName(snapshot_, keeper.ranges), spaceName(keeper.space), formatBytes(keeper.growth),
           keeper.looksLikeLeak ? formatBytes(keeper.perStep) : "-", std::to_string(keeper.steps)});
    }
    return table.renderSection(layout_, keepers.size());
  }

  std::string owners(const std::string& head, const SpaceState& totals,
                     int64_t OwnerTotals::* held) const {
    std::vector<Holder> holders;
    std::map<std::string, size_t> places;
    for (const OwnerTotals& owner : totals.owners) {
      if (owner.*held <= 0) continue;
      const auto [place, isNew] =
          places.emplace(ownerName(snapshot_, owner.ranges), holders.size());
      if (isNew) holders.push_back({place->first});
      holders[place->second].bytes += owner.*held;
    }
    return shares(head, largestFirst(std::move(holders)));
  }

  std::string nativeCallers(Space space) const {
    return shares(
        format("Live {} on {}, by caller", snapshot_.failure ? "now" : "at the end",
               spaceName(space)),
        callersOf(snapshot_, [&](const MemoryBlock& block) { return block.space == space; }));
  }

  std::string shares(const std::string& head, const std::vector<Holder>& holders) const {
    int64_t whole = 0;
    for (const Holder& holder : holders) whole += holder.bytes;
    TextTable table({head, "Size", "Share", "Bytes"});
    for (size_t i = 0; i < layout_.shownOf(holders.size()); ++i) {
      const int64_t bytes = holders[i].bytes;
      table.addRow({holders[i].name, formatBytes(bytes), formatPercent(bytes, whole),
                    std::to_string(bytes)});
    }
    return table.renderSection(layout_, holders.size());
  }

  std::string growth() const {
    std::vector<std::string> heads{"Growth in step"};
    for (const auto& [space, totals] : snapshot_.totals) heads.push_back(spaceName(space));
    TextTable table(heads);
    for (size_t i = 0; i < layout_.shownOf(snapshot_.growth.size()); ++i) {
      const StepGrowth& step = snapshot_.growth[i];
      std::vector<std::string> cells{snapshot_.stepNames.at(step.step)};
      for (const auto& [space, totals] : snapshot_.totals) {
        cells.push_back(formatBytes(space < step.bytes.size() ? step.bytes[space] : 0));
      }
      table.addRow(cells);
    }
    return table.renderSection(layout_, snapshot_.growth.size());
  }

  const MemorySnapshot& snapshot_;
  TextTable::Layout layout_;
};

}  // namespace

std::string renderMemorySummary(const MemorySnapshot& snapshot, const TableOptions& options,
                                size_t lineWidth) {
  return MemorySummary(snapshot, options, lineWidth).render();
}

std::string describeFailure(const MemorySnapshot& snapshot, const FailedAllocation& failure) {
  const MemoryBlock& request = failure.request;
  std::string text =
      format("{} could not give {} to {}{}", spaceName(request.space), describeSize(request.size),
             quote(ownerName(snapshot, request.ranges)), inStep(snapshot, request.step));
  if (failure.deviceFree >= 0) text += ", with " + formatBytes(failure.deviceFree) + " free";
  return text;
}

}  // namespace autoprof
