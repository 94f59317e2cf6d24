#include "sources/memory/naming.h"

#include "log/memory_queue.h"
#include "log/sites.h"
#include "support/format.h"
#include "support/source_lines.h"
#include "support/symbols.h"
#include "support/text.h"

namespace autoprof::memory {
namespace {

/// Frames in these modules, and all inside them, are the allocator's or autoprof's.
bool isBelowTheProgram(std::string_view module) {
  return startsWith(module, "libautoprof_") || startsWith(module, "libcuda.so") ||
         startsWith(module, "libcupti.so");
}

class Namer {
 public:
  explicit Namer(MemorySnapshot& snapshot) : snapshot_(snapshot) { name(Origin{}); }

  void name(const Origin& origin) {
    nameRanges(origin.ranges);
    nameNative(origin.native);
    nameStep(origin.step);
  }

  void nameRanges(StackId stack) {
    const auto [named, isNew] = snapshot_.rangeStacks.try_emplace(stack);
    for (StackId id = stack; isNew && id != 0; id = rangeStackTable()[id].parent) {
      const Site& site = siteById(static_cast<SiteId>(rangeStackTable()[id].frame));
      named->second.push_back({std::string(site.name), std::string(site.file), site.line});
    }
  }

  void nameStep(StepKey step) {
    const auto [named, isNew] = snapshot_.stepNames.try_emplace(step);
    if (!isNew || step == 0) return;
    const Site& kind = siteById(step & ((1U << kSiteIdBits) - 1));
    named->second = format("{}#{}", kind.name, static_cast<int64_t>(step) >> kSiteIdBits);
  }

 private:
  struct Place {
    bool isBelowTheProgram = false;
    std::vector<StackFrame> frames;  ///< several where calls were inlined
  };

  void nameNative(StackId stack) {
    const auto [named, isNew] = snapshot_.nativeStacks.try_emplace(stack);
    std::vector<StackFrame>& frames = named->second;
    for (StackId id = stack; isNew && id != 0; id = nativeStackTable()[id].parent) {
      const Place& place = placeOf(reinterpret_cast<const void*>(nativeStackTable()[id].frame));
      if (place.isBelowTheProgram) frames.clear();
      frames.insert(frames.end(), place.frames.begin(), place.frames.end());
    }
  }

  const Place& placeOf(const void* returnAddress) {
    const auto [known, isNew] = places_.try_emplace(returnAddress);
    Place& place = known->second;
    if (!isNew) return place;
    const Symbolizer::Frame symbol = symbolizer_.describe(returnAddress);
    place.isBelowTheProgram = isBelowTheProgram(symbol.module);
    if (place.isBelowTheProgram) return place;
    for (SourceLine& line : sourceLinesOf(returnAddress)) {
      place.frames.push_back({std::move(line.function), std::move(line.file), line.line});
    }
    if (place.frames.empty()) place.frames.push_back({"", symbol.module, 0});
    // Debug information often has only the unqualified name.
    place.frames.back().name = symbol.function;
    return place;
  }

  MemorySnapshot& snapshot_;
  Symbolizer symbolizer_;
  std::unordered_map<const void*, Place> places_;
};

}  // namespace

StepKey stepKeyOf(const Site& kind, int64_t number) {
  return static_cast<StepKey>(number) << kSiteIdBits | kind.id;
}

void finishSnapshot(MemorySnapshot& snapshot, const TimeBase& timeBase) {
  Namer namer(snapshot);
  for (const MemoryBlock& block : snapshot.live) namer.name(block.origin);
  for (MemoryEvent& event : snapshot.history) {
    namer.name(event.block.origin);
    event.time = timeBase.toNanos(static_cast<Ticks>(event.time));
  }
  for (const auto& [space, totals] : snapshot.totals) {
    namer.nameStep(totals.peakStep);
    for (const OwnerTotals& owner : totals.owners) namer.nameRanges(owner.ranges);
  }
  for (const StepGrowth& step : snapshot.growth) namer.nameStep(step.step);
  if (snapshot.failure) {
    namer.name(snapshot.failure->request.origin);
    snapshot.failure->time = timeBase.end();
  }
}

}  // namespace autoprof::memory
