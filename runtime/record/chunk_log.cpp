#include "record/chunk_log.h"

#include <algorithm>
#include <mutex>
#include <tuple>
#include <utility>

#include "record/arena.h"
#include "record/page_supply.h"

namespace autoprof {

namespace {

constexpr uint64_t kStillOpen = Chunk::kStillOpen;
constexpr size_t kChunksPerPage = kHugePageBytes / Chunk::kBytes;

/// For a count that is changed only under the lock, and so needs no atomic instruction.
template <class Count>
Count add(std::atomic<Count>& count, int change) {
  const Count sum = count.load(std::memory_order_relaxed) + static_cast<Count>(change);
  count.store(sum, std::memory_order_release);
  return sum;
}

}  // namespace

struct Log {
  FreezableMutex mutex;
  Arena arena;
  std::atomic<uint64_t> moment{0};
  LogHold* holds = nullptr;
  LogHold* rollingHold = nullptr;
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
      chunk->words = page + i * Chunk::kWords;
      chunk->next = std::exchange(chunks, chunk);
      chunk->nextFree = std::exchange(freeChunks, chunk);
    }
    return freeChunks != nullptr;
  }

  Chunk* takeChunk() {
    if (!freeChunks && !addChunks()) return nullptr;
    add(chunksInUse, 1);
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
    add(chunksInUse, -1);
  }

  /// Takes the hold off its chunks that were sealed by then, and hands each to `onChunk`.
  template <class OnChunk>
  void release(const LogHold& hold, uint64_t until, OnChunk onChunk) {
    for (Chunk* chunk = chunks; chunk; chunk = chunk->next) {
      if (!hold.covers(*chunk) || chunk->sealed > until) continue;
      onChunk(*chunk);
      --chunk->holds;
      freeIfUnused(*chunk);
    }
  }
  void release(const LogHold& hold, uint64_t until) {
    release(hold, until, [](const Chunk&) {});
  }

  /// Keeps a quarter of the log for other windows. Each search frees a good many chunks.
  void trimRollingHold() {
    if (!rollingHold || 4 * chunksInUse < 3 * chunkCapacity) return;
    LogMark& start = rollingHold->start_;
    const uint64_t stride = (moment - start.moment) / 16 + 1;
    const uint64_t overwritten = rollingHold->overwrittenChunks_;
    while (start.moment < moment && rollingHold->overwrittenChunks_ == overwritten) {
      const uint64_t until = std::min<uint64_t>(start.moment + stride, moment);
      release(*rollingHold, until, [&](const Chunk& chunk) {
        ++rollingHold->overwrittenChunks_;
        if (chunk.sealedAt.ticks > start.time.ticks) start.time = chunk.sealedAt;
      });
      start.moment = until;
    }
  }

  void freeLane(Lane& lane) {
    lane.depth = lane.depthOfLastScope = lane.scopeCount = 0;
    lane.pushedCount = lane.pushedPastCapacity = 0;
    lane.needsContext = true;
    lane.hasSignalStack = false;
    lane.fastLimit = nullptr;
    lane.nextFree = std::exchange(freeLanes, &lane);
  }
};

namespace {
Log theLog;
}  // namespace

void setLogCapacity(size_t bytes) {
  theLog.chunkCapacity = bytes / Chunk::kBytes;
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
  theLog.trimRollingHold();
  Chunk* full = lane.chunk;
  const bool roomForRanges = logHasRoom(Priority::Range);
  Chunk* fresh = full && full->holds == 0 ? full : theLog.takeChunk();
  if (!fresh) return false;
  if (full) {
    full->end = lane.cursor.load(std::memory_order_relaxed);
    if (theLog.rollingHold) full->sealedAt = readAllClocks();
    full->sealed = add(theLog.moment, 1);
  }
  if (full && theLog.isWarmingUp) ++theLog.chunksFilledInWarmup;
  theLog.orderPages();
  fresh->lane = &lane;
  fresh->born = add(theLog.moment, 1);
  fresh->sealed = kStillOpen;
  fresh->holds = theLog.openHolds;

  lane.chunk = fresh;
  lane.chunkPriority = roomForRanges ? Priority::Range : priority;
  lane.cursor.store(fresh->words, std::memory_order_release);
  lane.limit = fresh->words + Chunk::kWords;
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
  theLog.holds = theLog.rollingHold = nullptr;
  theLog.openHolds = 0;
  for (Chunk* chunk = theLog.chunks; chunk; chunk = chunk->next) {
    chunk->holds = 0;
    theLog.freeIfUnused(*chunk);
  }
  theLog.freeLanes = nullptr;
  for (Lane* lane = theLog.lanes; lane; lane = lane->next) {
    if (lane != threadState.lane) theLog.freeLane(*lane);
  }
  theLog.mutex.unlockInChild();
}

LogMark LogMark::take() {
  return {theLog.moment.load(std::memory_order_acquire), readAllClocks(), LossCounts::take()};
}

LogHold::LogHold(std::string_view stepKind, Form form) : stepKind_(stepKind) {
  const std::lock_guard lock(theLog.mutex);
  add(theLog.moment, 1);
  start_ = LogMark::take();
  theLog.isWarmingUp = false;
  theLog.chunksFilledInWarmup = 0;
  for (const Lane* lane = theLog.lanes; lane; lane = lane->next) {
    if (lane->chunk) ++lane->chunk->holds;
  }
  if (form == Form::Rolling) theLog.rollingHold = this;
  join();
}

LogHold::LogHold(const LogHold& open, const LogMark& since, std::string_view stepKind)
    : stepKind_(stepKind) {
  const std::lock_guard lock(theLog.mutex);
  start_ = open.start_;
  overwrittenChunks_ = open.overwrittenChunks_;
  skipTo(since);
  for (Chunk* chunk = theLog.chunks; chunk; chunk = chunk->next) chunk->holds += covers(*chunk);
  join();
}

void LogHold::join() {
  ++theLog.openHolds;
  next_ = std::exchange(theLog.holds, this);
}

void LogHold::skipTo(const LogMark& mark) {
  start_.losses = mark.losses;
  if (mark.moment < start_.moment) return;
  start_ = mark;
  overwrittenChunks_ = 0;
}

void LogHold::moveStart(const LogMark& mark, std::string_view stepKind) {
  const std::lock_guard lock(theLog.mutex);
  if (mark.moment > start_.moment) theLog.release(*this, mark.moment);
  skipTo(mark);
  stepKind_ = stepKind;
}

LogHold::~LogHold() {
  close();
  const std::lock_guard lock(theLog.mutex);
  theLog.release(*this, kStillOpen);
  LogHold** link = &theLog.holds;
  while (*link != this) link = &(*link)->next_;
  *link = next_;
}

void LogHold::close() {
  const std::lock_guard lock(theLog.mutex);
  if (closed_ != kStillOpen) return;
  closed_ = add(theLog.moment, 1);
  if (theLog.rollingHold == this) theLog.rollingHold = nullptr;
  if (--theLog.openHolds == 0) wantPages(0);
}

bool LogHold::covers(const Chunk& chunk) const {
  return chunk.lane && chunk.born < closed_ && chunk.sealed > start_.moment;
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
      found.push_back({chunk->lane->index, chunk->born, chunk->view()});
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

FreezableMutex& logMutex() {
  return theLog.mutex;
}

// NOLINTBEGIN(readability-convert-member-functions-to-static): they need the freeze.

const LogHold* FrozenLog::oldestHold(bool rollingCounts) const {
  const LogHold* oldest = nullptr;
  for (const LogHold* hold = theLog.holds; hold; hold = hold->next_) {
    if (hold == theLog.rollingHold && !rollingCounts) continue;
    if (!oldest || hold->start_.time.ticks < oldest->start_.time.ticks) oldest = hold;
  }
  return oldest;
}

const Lane* FrozenLog::firstLane() const {
  return theLog.lanes;
}

const Chunk* FrozenLog::firstChunk() const {
  return theLog.chunks;
}

// NOLINTEND(readability-convert-member-functions-to-static)

}  // namespace autoprof
