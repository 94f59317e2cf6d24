#include "model/memory_decoder.h"

#include <algorithm>
#include <optional>
#include <set>
#include <tuple>

#include "model/native_frames.h"
#include "support/format.h"

namespace autoprof {
namespace {

constexpr uint64_t kSpaceCount = kFirstDeviceSpace + kMostDevices;

/// These two refuse what only a damaged file has, and keep sums from overflowing.
bool isSound(const MemoryBlock& block) {
  return block.size >> 48U == 0 && block.space < kSpaceCount &&
         block.kind <= MemoryBlock::Kind::Segment;
}
template <class... Amounts>
bool areSound(Amounts... bytes) {
  constexpr int64_t kMostBytes = int64_t{1} << 52U;
  return ((bytes > -kMostBytes && bytes < kMostBytes) && ...);
}

std::optional<MemoryPeriodRecord> periodOf(const LogExcerpt& excerpt) {
  std::optional<MemoryPeriodRecord> period;
  if (!excerpt.activities.anyMemory()) return period;
  forEach<MemoryPeriodRecord>(excerpt.recordLanes, [&](const MemoryPeriodRecord& found) {
    if (found.firstEvent <= found.endEvent) period = found;
  });
  return period;
}

class HistoryDecoder {
 public:
  explicit HistoryDecoder(const LogExcerpt& excerpt)
      : timeBase_(excerpt.timeBase()), period_(periodOf(excerpt)), isDamaged_(excerpt.isTruncated) {
    if (period_) {
      // The reserve for a failed allocation has no room for a vector that doubles.
      size_t count = 0;
      forEach<MemoryEventRecord>(excerpt.recordLanes, [&](const auto& e) { count += isWanted(e); });
      events_.reserve(count);
      numbers_.reserve(count);
    }
    for (const LaneView& lane : excerpt.recordLanes) {
      forEachRecord(lane, [&](RecordRef record) {
        if (record.is<MemoryEventRecord>()) add(record.as<MemoryEventRecord>());
        if (record.is<RetractionRecord>()) retract(record.as<RetractionRecord>());
      });
    }
  }

  std::vector<MemoryEvent> finish(Losses& losses) {
    // What a damaged file lacks was not overwritten, and the file has a note of its own.
    if (!isDamaged_) countOverwritten(losses);
    size_t kept = 0;
    for (size_t place = 0; place < events_.size(); ++place) {
      if (!retracted_.count(place)) events_[kept++] = events_[place];
    }
    events_.resize(kept);
    return std::move(events_);
  }

 private:
  void countOverwritten(Losses& losses) const {
    constexpr const char* kOverwritten = "memory_entries_overwritten";
    if (period_) {
      const uint64_t count = period_->endEvent - period_->firstEvent;
      losses.add(kOverwritten, count - events_.size());
      if (events_.size() < std::min(count, period_->mostEvents)) {
        losses.notes.emplace_back(
            "the buffer had no room for all of mem_entries, which may take half of it; raise "
            "buffer_mb");
      }
    } else if (!events_.empty()) {
      losses.add(kOverwritten, numbers_.back() - numbers_.front() + 1 - events_.size());
      if (!hasEarlierEvent_ && numbers_.front() > 0) {
        losses.add("memory_history_cut");
        losses.notes.emplace_back(
            "memory history does not reach back to the start; raise mem_entries");
      }
    }
  }

  bool isWanted(const MemoryEventRecord& event) const {
    if (!period_) return timeBase_.contains(event.time);
    return event.number >= period_->firstEvent && event.number < period_->endEvent &&
           period_->endEvent - event.number <= period_->mostEvents;
  }

  void add(const MemoryEventRecord& event) {
    hasEarlierEvent_ |= event.time < timeBase_.startTicks();
    if (!isWanted(event) || (!numbers_.empty() && event.number <= numbers_.back())) return;
    if (!isSound(event.block) || !areSound(event.allocatedAfter, event.reservedAfter)) return;
    numbers_.push_back(event.number);
    events_.push_back({event.block, timeBase_.toNanosWithinReach(event.time), event.allocatedAfter,
                       event.reservedAfter, event.threadId, event.isFree != 0});
  }

  void retract(const RetractionRecord& retraction) {
    const MemoryBlock& rest = retraction.rest;
    if (retraction.time > timeBase_.endTicks() || !isSound(rest) || !areSound(retraction.bytes)) {
      return;
    }
    const auto placeOf = [&](uint64_t number) -> size_t {
      return std::lower_bound(numbers_.begin(), numbers_.end(), number) - numbers_.begin();
    };
    for (size_t place = placeOf(retraction.countedAt); place < events_.size(); ++place) {
      if (events_[place].block.space != rest.space) continue;
      int64_t& allocated = events_[place].allocatedAfter;
      if (areSound(allocated)) allocated -= retraction.bytes;
    }
    const size_t listed = placeOf(retraction.listedAt);
    if (listed == events_.size() || numbers_[listed] != retraction.listedAt) return;
    events_[listed].block = rest;
    if (rest.size == 0) retracted_.insert(listed);
  }

  TimeBase timeBase_;
  std::optional<MemoryPeriodRecord> period_;
  bool isDamaged_;
  std::vector<MemoryEvent> events_;
  std::vector<uint64_t> numbers_;  ///< beside the events
  std::set<size_t> retracted_;     ///< the places of the events that go
  bool hasEarlierEvent_ = false;
};

void addState(RecordRef record, MemorySnapshot& snapshot) {
  if (record.is<LiveBlockRecord>()) {
    const MemoryBlock block = record.as<LiveBlockRecord>().block;
    if (isSound(block)) snapshot.live.push_back(block);
  } else if (record.is<SpaceTotals>()) {
    const auto totals = record.as<SpaceTotals>();
    if (totals.space >= kSpaceCount || !areSound(totals.reserved)) return;
    static_cast<SpaceTotals&>(snapshot.totals[static_cast<Space>(totals.space)]) = totals;
  } else if (record.is<OwnerTotals>()) {
    const auto owner = record.as<OwnerTotals>();
    if (owner.space >= kSpaceCount || !areSound(owner.atStart, owner.atPeak, owner.current)) return;
    snapshot.totals[static_cast<Space>(owner.space)].owners.push_back(owner);
  } else if (record.is<StepGrowthRecord>()) {
    const auto growth = record.as<StepGrowthRecord>();
    if (growth.space == kHostSpace) snapshot.growth.push_back({growth.step, {}});
    if (growth.space >= kSpaceCount || snapshot.growth.empty()) return;
    std::vector<int64_t>& bytes = snapshot.growth.back().bytes;
    bytes.resize(std::max<size_t>(bytes.size(), growth.space + 1));
    bytes[growth.space] = growth.bytes;
  } else if (record.is<FailedAllocation>()) {
    const auto failure = record.as<FailedAllocation>();
    if (failure.request.space < kSpaceCount) snapshot.failure = failure;
  }
}

/// A crash leaves no state, so this takes the blocks that the history allocates and never frees.
void deriveLiveBlocks(MemorySnapshot& snapshot) {
  std::map<std::tuple<Space, MemoryBlock::Kind, uint64_t>, const MemoryBlock*> live;
  for (const MemoryEvent& event : snapshot.history) {
    const MemoryBlock& block = event.block;
    live[{block.space, block.kind, block.address}] = event.isFree ? nullptr : &block;
  }
  for (const auto& [place, block] : live) {
    if (block) snapshot.live.push_back(*block);
  }
}

/// Gives a snapshot the names of the stacks and steps that it uses.
class Namer {
 public:
  Namer(const LogExcerpt& excerpt, MemorySnapshot& snapshot)
      : excerpt_(excerpt), snapshot_(snapshot), nativeFrames_(excerpt) {}

  void run() {
    nameRanges(0);
    nameStep(0);
    snapshot_.nativeStacks[0];
    for (const MemoryBlock& block : snapshot_.live) name(block);
    for (const MemoryEvent& event : snapshot_.history) name(event.block);
    if (snapshot_.failure) name(snapshot_.failure->request);
    for (const auto& [space, totals] : snapshot_.totals) {
      nameStep(totals.peakStep);
      for (const OwnerTotals& owner : totals.owners) nameRanges(owner.ranges);
    }
    for (const StepGrowth& step : snapshot_.growth) nameStep(step.step);
    nativeFrames_.explainMissingNames(snapshot_.losses);
  }

 private:
  void name(const MemoryBlock& block) {
    snapshot_.totals.try_emplace(block.space);
    nameRanges(block.ranges);
    nameStep(block.step);
    const auto [named, isNew] = snapshot_.nativeStacks.try_emplace(block.native);
    if (isNew) named->second = nativeFrames_.ofAllocation(block.native);
  }

  void nameRanges(StackId stack) {
    const auto [named, isNew] = snapshot_.rangeStacks.try_emplace(stack);
    if (!isNew) return;
    forEachFrame(excerpt_.rangeStacks, stack, [&, &frames = named->second](uint64_t frame) {
      const SiteText site = excerpt_.sites(static_cast<SiteId>(frame));
      frames.push_back({std::string(site.name), std::string(site.file), site.line});
    });
  }

  void nameStep(StepKey step) {
    const auto [named, isNew] = snapshot_.stepNames.try_emplace(step);
    if (!isNew || step == 0) return;
    const SiteText kind = excerpt_.sites(step & ((1U << kSiteIdBits) - 1));
    named->second = format("{}#{}", kind.name, static_cast<int64_t>(step) >> kSiteIdBits);
  }

  const LogExcerpt& excerpt_;
  MemorySnapshot& snapshot_;
  NativeFrames nativeFrames_;
};

}  // namespace

std::vector<MemoryEvent> decodeMemoryHistory(const LogExcerpt& excerpt, Losses& losses) {
  if (!excerpt.activities.anyMemory()) return {};
  return HistoryDecoder(excerpt).finish(losses);
}

bool hasMemoryState(const LogExcerpt& excerpt) {
  return periodOf(excerpt).has_value();
}

MemorySnapshot decodeMemory(const LogExcerpt& excerpt) {
  MemorySnapshot snapshot;
  snapshot.end = excerpt.timeBase().end();
  snapshot.losses = excerpt.losses;
  snapshot.history = decodeMemoryHistory(excerpt, snapshot.losses);
  snapshot.hasState = hasMemoryState(excerpt);

  size_t liveCount = 0;
  forEach<LiveBlockRecord>(excerpt.recordLanes, [&](const LiveBlockRecord&) { ++liveCount; });
  snapshot.live.reserve(liveCount);
  for (const LaneView& lane : excerpt.recordLanes) {
    forEachRecord(lane, [&](RecordRef record) { addState(record, snapshot); });
  }
  if (!snapshot.hasState) deriveLiveBlocks(snapshot);
  Namer(excerpt, snapshot).run();
  return snapshot;
}

}  // namespace autoprof
