#include "trace/memory_summary.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "support/format.h"
#include "support/text.h"
#include "trace/memory_pickle.h"
#include "trace/text_table.h"

namespace autoprof {
namespace {

std::string ownerName(const MemorySnapshot& snapshot, StackId ranges) {
  std::string name;
  for (const StackFrame& frame : snapshot.rangeStacks.at(ranges)) {
    name.insert(0, name.empty() ? frame.name : frame.name + " > ");
  }
  return name.empty() ? "(outside all ranges)" : name;
}

std::string inStep(const MemorySnapshot& snapshot, StepKey step) {
  return step == 0 ? "" : " in " + printable(snapshot.stepNames.at(step));
}

/// An owner that ends with more than it began with.
struct Keeper {
  Space space;
  StackId ranges;
  int64_t growth;
  int64_t keptFromSteps = 0;
  std::set<StepKey> steps{};  ///< in which it made blocks that are still live
};

class MemorySummary {
 public:
  MemorySummary(const MemorySnapshot& snapshot, const TableOptions& options, size_t lineWidth)
      : snapshot_(snapshot), layout_(TextTable::layoutFor(options, lineWidth)) {}

  std::string render() const {
    if (snapshot_.totals.empty()) return "No memory was allocated.\n";
    const std::vector<Keeper> keepers = findKeepers();
    const auto& failure = snapshot_.failure;
    std::string text = failure ? "Out of memory: " + describeFailure(snapshot_, *failure) + "\n\n"
                               : headline(keepers);
    text += totals();
    if (!failure) text += kept(keepers);
    for (const auto& [space, totals] : snapshot_.totals) {
      if (failure) text += owners("Live now on " + spaceName(space), totals, &OwnerTotals::current);
      text += owners("Live at the peak of " + spaceName(space) + inStep(snapshot_, totals.peakStep),
                     totals, &OwnerTotals::atPeak);
    }
    return text + growth();
  }

 private:
  std::vector<Keeper> findKeepers() const {
    std::map<std::pair<Space, StackId>, Keeper> byOwner;
    for (const auto& [space, totals] : snapshot_.totals) {
      for (const OwnerTotals& owner : totals.owners) {
        if (owner.current <= owner.atStart) continue;
        byOwner.emplace(std::pair(space, owner.ranges),
                        Keeper{space, owner.ranges, owner.current - owner.atStart});
      }
    }
    std::set<StepKey> steps;
    for (const StepGrowth& step : snapshot_.growth) steps.insert(step.step);
    for (const MemoryBlock& block : snapshot_.live) {
      const auto keeper = byOwner.find({block.space, block.origin.ranges});
      if (keeper == byOwner.end() || block.kind == MemoryBlock::Kind::Segment ||
          !steps.count(block.origin.step)) {
        continue;
      }
      keeper->second.steps.insert(block.origin.step);
      keeper->second.keptFromSteps += static_cast<int64_t>(block.size);
    }

    std::vector<Keeper> keepers;
    keepers.reserve(byOwner.size());
    for (auto& [owner, keeper] : byOwner) keepers.push_back(std::move(keeper));
    std::sort(keepers.begin(), keepers.end(), [](const Keeper& a, const Keeper& b) {
      return std::tuple(a.steps.size() > 1, a.growth) > std::tuple(b.steps.size() > 1, b.growth);
    });
    return keepers;
  }

  /// Memory kept from one step may be a cache that has filled. From several, it looks like a leak.
  std::string headline(const std::vector<Keeper>& keepers) const {
    if (keepers.empty() || keepers.front().steps.size() < 2) return {};
    const Keeper& worst = keepers.front();
    return format("Possible leak: {} keeps {} a step on {}, in {} of {} steps\n\n",
                  quote(ownerName(snapshot_, worst.ranges)), formatBytes(perStep(worst)),
                  spaceName(worst.space), worst.steps.size(), snapshot_.growth.size());
  }

  static int64_t perStep(const Keeper& keeper) {
    const auto steps = static_cast<int64_t>(keeper.steps.size());
    return steps == 0 ? 0 : std::min(keeper.growth, keeper.keptFromSteps) / steps;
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
      table.addRow({ownerName(snapshot_, keeper.ranges), spaceName(keeper.space),
                    formatBytes(keeper.growth), formatBytes(perStep(keeper)),
                    std::to_string(keeper.steps.size())});
    }
    return table.renderSection(layout_, keepers.size());
  }

  std::string owners(const std::string& head, const SpaceTotals& totals,
                     int64_t OwnerTotals::* held) const {
    std::vector<OwnerTotals> holders;
    int64_t whole = 0;
    for (const OwnerTotals& owner : totals.owners) {
      if (owner.*held > 0) holders.push_back(owner);
      whole += owner.*held;
    }
    std::stable_sort(holders.begin(), holders.end(),
                     [&](const OwnerTotals& a, const OwnerTotals& b) { return a.*held > b.*held; });
    TextTable table({head, "Size", "Share", "Bytes"});
    for (size_t i = 0; i < layout_.shownOf(holders.size()); ++i) {
      const int64_t bytes = holders[i].*held;
      table.addRow({ownerName(snapshot_, holders[i].ranges), formatBytes(bytes),
                    formatPercent(bytes, whole), std::to_string(bytes)});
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
        cells.push_back(formatBytes(step.bytes.count(space) ? step.bytes.at(space) : 0));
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
  const auto size = static_cast<int64_t>(std::min<uint64_t>(request.size, INT64_MAX));
  std::string text =
      format("{} could not give {} ({} bytes) to {}{}", spaceName(request.space), formatBytes(size),
             request.size, quote(ownerName(snapshot, request.origin.ranges)),
             inStep(snapshot, request.origin.step));
  if (failure.deviceFree >= 0) text += ", with " + formatBytes(failure.deviceFree) + " free";
  return text;
}

}  // namespace autoprof
