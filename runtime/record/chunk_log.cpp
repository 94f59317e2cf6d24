#include "record/chunk_log.h"

#include <algorithm>
#include <mutex>
#include <tuple>
#include <utility>

#include "record/arena.h"
#include "record/page_supply.h"

namespace autoprof {

namespace {
constexpr uint64_t kStillOpen = UINT64_MAX;
}

/// Its life is measured in moments: the log counts one for each change made under its lock.
struct Chunk {
  Word* words = nullptr;
  Word* end = nullptr;   ///< of what was written, once sealed
  Lane* lane = nullptr;  ///< null while it is free
  uint64_t born = 0;
  uint64_t sealed = kStillOpen;
  uint32_t holds = 0;
  Chunk* next = nullptr;  ///< of all chunks
  Chunk* nextFree = nullptr;
};

namespace {

// Small enough for a thousand threads to have one each, and large enough for 4,000 ranges.
constexpr size_t kChunkBytes = size_t{64} * 1024;
constexpr size_t kChunkWords = kChunkBytes / sizeof(Word);
constexpr size_t kChunksPerPage = kHugePageBytes / kChunkBytes;

struct Log {
  std::mutex mutex;
  Arena arena;
  uint64_t moment = 0;
  uint32_t openHolds = 0;

  Chunk* chunks = nullptr;
  Chunk* freeChunks = nullptr;
  std::atomic<size_t> chunksInUse{0};
  std::atomic<size_t> chunkCapacity{0};

  bool isWarmingUp = false;
  size_t chunksFilledInWarmup = 0;

  Lane* lanes = nullptr;
  Lane* freeLanes = nullptr;
  uint32_t laneCount = 0;

  bool addChunks() {
    auto* page = static_cast<Word*>(takePage());
    if (!page) return false;
    for (size_t i = kChunksPerPage; i-- > 0;) {
      auto* chunk = arena.make<Chunk>();
      if (!chunk) break;
      chunk->words = page + i * kChunkWords;
      chunk->next = std::exchange(chunks, chunk);
      chunk->nextFree = std::exchange(freeChunks, chunk);
    }
    return freeChunks != nullptr;
  }

  Chunk* takeChunk() {
    if (!freeChunks && !addChunks()) return nullptr;
    ++chunksInUse;
    return std::exchange(freeChunks, freeChunks->nextFree);
  }

  /// Asks for what a few steps like the warm-up will fill, and for a lead on what is in use.
  void orderPages() const {
    constexpr size_t kUsualSteps = 4;
    constexpr size_t kLongestLead = 4 * kChunksPerPage;
    constexpr size_t kLargestGuess = 32 * kChunksPerPage;
    const size_t inUse = chunksInUse;
    const size_t chunks = std::max(inUse + std::min(4 * inUse, kLongestLead),
                                   std::min(kUsualSteps * chunksFilledInWarmup, kLargestGuess));
    wantPages((std::min<size_t>(chunks, chunkCapacity) + kChunksPerPage - 1) / kChunksPerPage);
  }

  void freeIfUnused(Chunk& chunk) {
    if (!chunk.lane || chunk.holds > 0 || chunk.sealed == kStillOpen) return;
    chunk.lane = nullptr;
    chunk.nextFree = std::exchange(freeChunks, &chunk);
    --chunksInUse;
  }

  void freeLane(Lane& lane) {
    lane.depth = lane.depthOfLastScope = lane.scopeCount = 0;
    lane.pushedCount = lane.pushedPastCapacity = 0;
    lane.needsContext = true;
    lane.fastLimit = nullptr;
    lane.nextFree = std::exchange(freeLanes, &lane);
  }
};

Log theLog;

}  // namespace

void setLogCapacity(size_t bytes) {
  theLog.chunkCapacity = bytes / kChunkBytes;
}

void beginLogWarmup() {
  const std::lock_guard lock(theLog.mutex);
  theLog.isWarmingUp = true;
}

bool logHasRoom(Priority priority) {
  if (priority == Priority::End) return true;
  const size_t capacity = theLog.chunkCapacity.load(std::memory_order_relaxed);
  const size_t keptForSteps = priority == Priority::Range ? std::max<size_t>(capacity / 32, 2) : 0;
  return theLog.chunksInUse.load(std::memory_order_relaxed) + keptForSteps < capacity;
}

bool renewChunk(Lane& lane, Priority priority) {
  const std::lock_guard lock(theLog.mutex);
  Chunk* full = lane.chunk;
  const bool roomForRanges = logHasRoom(Priority::Range);
  Chunk* fresh = full && full->holds == 0 ? full : theLog.takeChunk();
  if (!fresh) return false;
  if (full) {
    full->end = lane.cursor.load(std::memory_order_relaxed);
    full->sealed = ++theLog.moment;
  }
  if (full && theLog.isWarmingUp) ++theLog.chunksFilledInWarmup;
  theLog.orderPages();
  fresh->lane = &lane;
  fresh->born = ++theLog.moment;
  fresh->sealed = kStillOpen;
  fresh->holds = theLog.openHolds;

  lane.chunk = fresh;
  lane.chunkPriority = roomForRanges ? Priority::Range : priority;
  lane.cursor.store(fresh->words, std::memory_order_release);
  lane.limit = fresh->words + kChunkWords;
  lane.needsContext = true;
  return true;
}

Lane* takeLane() {
  const std::lock_guard lock(theLog.mutex);
  if (theLog.freeLanes) return std::exchange(theLog.freeLanes, theLog.freeLanes->nextFree);
  Lane* lane = theLog.arena.make<Lane>();
  if (!lane) return nullptr;
  lane->index = theLog.laneCount++;
  lane->next = std::exchange(theLog.lanes, lane);
  return lane;
}

void giveBackLane(Lane& lane) {
  const std::lock_guard lock(theLog.mutex);
  theLog.freeLane(lane);
}

void lockLogForFork() {
  theLog.mutex.lock();
}

void unlockLogInParent() {
  theLog.mutex.unlock();
}

void unlockLogInChild() {
  resetPageSupplyInChild();
  theLog.openHolds = 0;
  for (Chunk* chunk = theLog.chunks; chunk; chunk = chunk->next) {
    chunk->holds = 0;
    theLog.freeIfUnused(*chunk);
  }
  theLog.freeLanes = nullptr;
  for (Lane* lane = theLog.lanes; lane; lane = lane->next) {
    if (lane != threadState.lane) theLog.freeLane(*lane);
  }
  theLog.mutex.unlock();
}

LogHold::LogHold() {
  const std::lock_guard lock(theLog.mutex);
  opened_ = ++theLog.moment;
  ++theLog.openHolds;
  theLog.isWarmingUp = false;
  theLog.chunksFilledInWarmup = 0;
  for (const Lane* lane = theLog.lanes; lane; lane = lane->next) {
    if (lane->chunk) ++lane->chunk->holds;
  }
}

LogHold::~LogHold() {
  close();
  const std::lock_guard lock(theLog.mutex);
  for (Chunk* chunk = theLog.chunks; chunk; chunk = chunk->next) {
    if (!covers(*chunk)) continue;
    --chunk->holds;
    theLog.freeIfUnused(*chunk);
  }
}

void LogHold::close() {
  const std::lock_guard lock(theLog.mutex);
  if (closed_ != kStillOpen) return;
  closed_ = ++theLog.moment;
  if (--theLog.openHolds == 0) wantPages(0);
}

bool LogHold::covers(const Chunk& chunk) const {
  return chunk.lane && chunk.born < closed_ && chunk.sealed > opened_;
}

std::vector<LaneView> LogHold::view() const {
  struct Found {
    uint32_t lane;
    uint64_t born;
    ChunkView view;
  };
  // Reserved first, so that recording threads never wait for malloc. The hold is closed, so all
  // that it covers is in use already.
  std::vector<Found> found;
  found.reserve(theLog.chunksInUse);
  {
    const std::lock_guard lock(theLog.mutex);
    for (const Chunk* chunk = theLog.chunks; chunk; chunk = chunk->next) {
      if (!covers(*chunk)) continue;
      const Word* end = chunk->sealed == kStillOpen
                            ? chunk->lane->cursor.load(std::memory_order_acquire)
                            : chunk->end;
      found.push_back({chunk->lane->index, chunk->born, {chunk->words, end}});
    }
  }
  std::sort(found.begin(), found.end(), [](const Found& a, const Found& b) {
    return std::tie(a.lane, a.born) < std::tie(b.lane, b.born);
  });

  std::vector<LaneView> lanes;
  for (size_t i = 0; i < found.size(); ++i) {
    if (i == 0 || found[i].lane != found[i - 1].lane) lanes.emplace_back();
    lanes.back().push_back(found[i].view);
  }
  return lanes;
}

}  // namespace autoprof
