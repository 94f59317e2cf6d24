#include "write/memory_pickle.h"

#include <algorithm>
#include <tuple>

#include "write/pickle.h"

namespace autoprof {
namespace {

using Kind = MemoryBlock::Kind;

constexpr int64_t kFormatVersion = 1;

int64_t toSigned(uint64_t number) {
  return static_cast<int64_t>(number);
}

using Blocks = std::vector<const MemoryBlock*>;

/// A segment and the blocks in it, by address.
struct Segment {
  const MemoryBlock* extent;
  Blocks::const_iterator first;
  Blocks::const_iterator last;

  auto begin() const { return first; }
  auto end() const { return last; }
};

/// A block of an expandable segment runs on through the mappings that follow its own. This joins
/// them, and leaves null in their places.
void joinSegments(MemoryBlock& extent, Blocks::iterator block, Blocks::iterator last) {
  const uint64_t blockEnd = (*block)->address + (*block)->size;
  for (auto next = block + 1; next != last && extent.address + extent.size < blockEnd; ++next) {
    if (!*next) continue;
    const MemoryBlock& other = **next;
    if (other.space != extent.space || other.kind != Kind::Segment ||
        other.address != extent.address + extent.size)
      return;
    extent.size += other.size;
    *next = nullptr;
  }
}

/// A block that lies in no pool's segment is a segment by itself. This takes only a pointer for
/// each block, as memory may have run out.
template <class Visit>
void forEachSegment(const std::vector<MemoryBlock>& live, Visit visit) {
  Blocks sorted;
  sorted.reserve(live.size());
  for (const MemoryBlock& block : live) sorted.push_back(&block);
  std::sort(sorted.begin(), sorted.end(), [](const MemoryBlock* a, const MemoryBlock* b) {
    return std::tie(a->space, a->address, b->kind) < std::tie(b->space, b->address, a->kind);
  });

  for (auto next = sorted.begin(); next != sorted.end();) {
    const MemoryBlock* start = *next++;
    if (!start) continue;
    MemoryBlock extent = *start;
    if (extent.kind != Kind::Segment) {
      visit({&extent, next - 1, next});
      continue;
    }
    // Its blocks move to the front, ahead of any that overlap them or are not a pool's.
    const auto first = next;
    const auto end = [&] { return extent.address + extent.size; };
    uint64_t firstFree = extent.address;
    for (auto other = first; other != sorted.end(); ++other) {
      if (!*other) continue;
      const MemoryBlock& block = **other;
      if (block.space != extent.space || block.address >= end() || block.kind == Kind::Segment)
        break;
      if (block.kind != Kind::Pooled || block.address < firstFree) continue;
      joinSegments(extent, other, sorted.end());
      if (block.address + block.size > end()) continue;
      firstFree = block.address + block.size;
      std::iter_swap(next++, other);
    }
    visit({&extent, first, next});
  }
}

class SnapshotWriter {
 public:
  SnapshotWriter(const MemorySnapshot& snapshot, const ByteWriter& output)
      : snapshot_(snapshot), devices_(pickledDevices(snapshot)), out_(output) {}

  void write() {
    out_.beginDict();
    out_.addWord("segments");
    writeSegments();
    out_.addWord("device_traces");
    writeHistories();
    out_.addWord("autoprof");
    writeOwnKeys();
    out_.endDict();
    out_.finish();
  }

 private:
  void writeSegments() {
    std::map<Space, int64_t> listed;
    out_.beginList();
    forEachSegment(snapshot_.live, [&](const Segment& segment) {
      writeSegment(segment);
      listed[segment.extent->space] += toSigned(segment.extent->size);
    });
    // The driver tells how much its own pools have reserved, but not where.
    for (const auto& [space, totals] : snapshot_.totals) {
      if (totals.reserved <= listed[space]) continue;
      const auto unlisted = static_cast<uint64_t>(totals.reserved - listed[space]);
      MemoryBlock spare{0, unlisted};
      spare.space = space;
      spare.kind = Kind::Segment;
      writeSegment({&spare, {}, {}});
    }
  }

  void writeSegment(const Segment& segment) {
    constexpr uint64_t kLargestSmallSegment = uint64_t{2} << 20U;
    const MemoryBlock& extent = *segment.extent;
    int64_t allocated = 0;
    for (const MemoryBlock* block : segment) allocated += toSigned(block->size);

    out_.beginDict();
    out_.addEntry("device", devices_.at(extent.space));
    out_.addEntry("address", toSigned(extent.address));
    out_.addEntry("total_size", toSigned(extent.size));
    for (const char* key : {"allocated_size", "active_size", "requested_size"}) {
      out_.addEntry(key, allocated);
    }
    out_.addEntry("stream", toSigned(extent.stream));
    out_.addWord("segment_type");
    out_.addWord(extent.size <= kLargestSmallSegment ? "small" : "large");
    out_.addWord("segment_pool_id");
    out_.addPair(0, 0);
    out_.addWord("is_expandable");
    out_.addBool(false);
    writeFrames(extent);

    out_.addWord("blocks");
    out_.beginList();
    uint64_t reached = extent.address;
    for (const MemoryBlock* block : segment) {
      if (block->address > reached) writeBlock(reached, block->address - reached, nullptr);
      writeBlock(block->address, block->size, block);
      reached = block->address + block->size;
    }
    const uint64_t end = extent.address + extent.size;
    if (end > reached) writeBlock(reached, end - reached, nullptr);
    out_.endDict();
    out_.append();
  }

  /// Without a block it is a gap.
  void writeBlock(uint64_t address, uint64_t size, const MemoryBlock* block) {
    out_.beginDict();
    out_.addEntry("address", toSigned(address));
    out_.addEntry("size", toSigned(size));
    out_.addEntry("requested_size", block ? toSigned(size) : 0);
    out_.addWord("state");
    out_.addWord(block ? "active_allocated" : "inactive");
    writeFrames(block ? *block : MemoryBlock{});
    out_.endDict();
    out_.append();
  }

  void writeHistories() {
    int deviceCount = 1;
    for (const auto& [space, device] : devices_) deviceCount = std::max(deviceCount, device + 1);
    out_.beginList();
    for (int device = 0; device < deviceCount; ++device) {
      out_.beginList();
      for (const MemoryEvent& event : snapshot_.history) {
        if (devices_.at(event.block.space) == device) writeEvent(event);
      }
      const auto& failure = snapshot_.failure;
      if (failure && devices_.at(failure->request.space) == device) {
        writeAction("oom", {failure->request, snapshot_.end, 0, 0, failure->request.threadId},
                    {"device_free", std::max<int64_t>(failure->deviceFree, 0)});
      }
      out_.append();
    }
  }

  void writeEvent(const MemoryEvent& event) {
    const std::pair place{"addr", toSigned(event.block.address)};
    const bool isSegment = event.block.kind != Kind::Pooled;
    const bool isBlock = event.block.kind != Kind::Segment;
    if (event.isFree) {
      if (isBlock) writeAction("free_requested", event, place);
      if (isBlock) writeAction("free_completed", event, place);
      if (isSegment) writeAction("segment_free", event, place);
    } else {
      if (isSegment) writeAction("segment_alloc", event, place);
      if (isBlock) writeAction("alloc", event, place);
    }
  }

  void writeAction(const char* action, const MemoryEvent& event,
                   const std::pair<const char*, int64_t>& place) {
    out_.beginDict();
    out_.addWord("action");
    out_.addWord(action);
    out_.addEntry(place.first, place.second);
    out_.addEntry("size", toSigned(std::min<uint64_t>(event.block.size, INT64_MAX)));
    out_.addEntry("stream", toSigned(event.block.stream));
    out_.addEntry("time_us", event.time / 1000);
    out_.addEntry("thread_id", event.threadId);
    writeFrames(event.block);
    out_.endDict();
    out_.append();
  }

  /// The native stack, then the ranges, then the step.
  void writeFrames(const MemoryBlock& block) {
    out_.addWord("frames");
    const auto [known, isNew] = stacks_.try_emplace({block.native, block.ranges, block.step});
    if (!isNew) {
      out_.recall(known->second);
      return;
    }
    out_.beginList();
    for (const StackFrame& frame : snapshot_.nativeStacks.at(block.native)) writeFrame(frame);
    for (const StackFrame& frame : snapshot_.rangeStacks.at(block.ranges)) writeFrame(frame);
    if (block.step != 0) writeFrame({snapshot_.stepNames.at(block.step), "", 0});
    known->second = out_.remember();
  }

  void writeFrame(const StackFrame& frame) {
    out_.beginDict();
    out_.addEntry("name", frame.name);
    out_.addEntry("filename", frame.file.empty() ? "??" : frame.file);
    out_.addEntry("line", frame.line);
    out_.endDict();
    out_.append();
  }

  void writeOwnKeys() {
    out_.beginDict();
    out_.addEntry("version", kFormatVersion);
    out_.addWord("devices");
    out_.beginDict();
    for (const auto& [space, device] : devices_) {
      out_.add(spaceName(space));
      out_.add(device);
    }
    out_.endDict();
    out_.endDict();
  }

  const MemorySnapshot& snapshot_;
  std::map<Space, int> devices_;
  Pickler out_;
  std::map<std::tuple<StackId, StackId, StepKey>, uint32_t> stacks_;
};

}  // namespace

std::map<Space, int> pickledDevices(const MemorySnapshot& snapshot) {
  std::map<Space, int> devices;
  int next = 0;
  for (const auto& [space, totals] : snapshot.totals) {
    if (!isDevice(space)) continue;
    devices[space] = space - kFirstDeviceSpace;
    next = devices[space] + 1;
  }
  for (const Space space : {kHostSpace, kPinnedSpace}) {
    if (snapshot.totals.count(space)) devices[space] = next++;
  }
  return devices;
}

void writeMemoryPickle(const MemorySnapshot& snapshot, const ByteWriter& output) {
  SnapshotWriter(snapshot, output).write();
}

}  // namespace autoprof
