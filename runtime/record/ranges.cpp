#include "record/ranges.h"

#include <algorithm>
#include <atomic>
#include <string>

#include "record/arena.h"
#include "record/forwarder.h"
#include "record/loss_counts.h"
#include "record/scope.h"
#include "record/switches.h"
#include "record/threads.h"
#include "support/log.h"

namespace autoprof {
namespace {

// A checkpoint's token is this flag, the number of open scopes and the depth.
constexpr autoprof_token kCheckpoint = kEmptyCheckpoint;
constexpr unsigned kScopeCountShift = 24;

/// Keeps a signal handler's ranges out of the lane while the hot path is half way through an entry.
class HotPathScope {
 public:
  HotPathScope() {
    threadState.busy = ThreadState::kLockFree;
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }
  HotPathScope(const HotPathScope&) = delete;
  HotPathScope& operator=(const HotPathScope&) = delete;
  ~HotPathScope() {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    threadState.busy = 0;
  }
};

[[gnu::always_inline]] inline bool appendQuickly(Lane& lane, Tag tag, uint32_t subject) {
  Word* at = lane.cursor.load(std::memory_order_relaxed);
  if (__builtin_expect(at >= lane.fastLimit, 0)) return false;
  const Ticks offset = readCycleCounter() - lane.base;
  if (__builtin_expect(offset > kLargestOffset, 0)) return false;
  *at = packHead(tag, subject, offset);
  lane.cursor.store(at + 1, std::memory_order_release);
  return true;
}

[[gnu::always_inline]] inline bool appendQuickly(Lane& lane, const Entry& entry) {
  Word* at = lane.cursor.load(std::memory_order_relaxed);
  if (!lane.fastLimit || static_cast<size_t>(lane.fastLimit - at) < wordsOf(entry)) return false;
  const Ticks offset = readCycleCounter() - lane.base;
  if (offset > kLargestOffset) return false;
  lane.cursor.store(writeEntry(at, entry, offset), std::memory_order_release);
  return true;
}

[[gnu::always_inline]] inline void enterRange(Lane& lane, SiteId site, std::string_view label) {
  const uint32_t place = std::min(++lane.depth, Lane::kNamedDepth);
  lane.openSites[place] = site | (label.empty() ? 0 : Lane::kHasLabel);
  if (!label.empty()) lane.openLabels[place].assign(label);
}

void forwardBegin(const Site& site, const Description& description) {
  const std::string shapes = shapesText(ShapePacker::unpack(description.shapes, textOfSite));
  if (description.label.empty() && shapes.empty()) {
    forwarder->push({&site, {}, {}});
    return;
  }
  std::string text(site.name);
  if (!description.label.empty()) text.append("[").append(description.label).append("]");
  if (shapes.empty()) {
    forwarder->push({&siteNamed(text), {}, {}});
  } else {
    // Not registered: there may be no end to the values that arguments take.
    forwarder->push({nullptr, text.append("(").append(shapes).append(")"), {}});
  }
}

void endDeeperThan(Lane& lane, uint32_t depth) {
  if (lane.depth <= depth) return;
  if (forwarder) {
    for (uint32_t open = lane.depth; open > depth; --open) forwarder->pop();
  } else {
    lane.append({Tag::End, depth + 1}, Priority::End);
  }
  lane.depth = depth;
}

void leaveLastScope(Lane& lane) {
  const Lane::Scope scope = lane.scopes[--lane.scopeCount];
  lane.depthOfLastScope = lane.scopeCount > 0 ? lane.scopes[lane.scopeCount - 1].depth : 0;
  endDeeperThan(lane, scope.depth);
  const NoCancel noCancel;
  scope.leave(scope.handle);
}

void unwindTo(Lane& lane, uint32_t scopeCount, uint32_t depth) {
  while (lane.scopeCount > 0 && (lane.scopeCount > scopeCount || lane.depthOfLastScope > depth)) {
    leaveLastScope(lane);
  }
  endDeeperThan(lane, depth);
}

[[gnu::noinline]] autoprof_token beginSlowly(autoprof_site* site) noexcept {
  return guardedBriefly([&]() -> autoprof_token {
    Lane* lane = recordingLane();
    return lane ? beginDescribedRange(*lane, resolveSite(*site), {}) : 0;
  });
}

[[gnu::noinline]] void endSlowly(autoprof_token token) noexcept {
  if (token == 0) return;
  guardedBriefly([&] {
    Lane* lane = recordingLane();
    if (!lane) return;
    if (token & kCheckpoint) {
      unwindTo(*lane, (token & ~kCheckpoint) >> kScopeCountShift, token & kLargestSubject);
    } else if (token <= lane->depth) {
      unwindTo(*lane, lane->scopeCount, token - 1);
    } else {
      reportUnmatchedEnd();
    }
  });
}

/// The frames that stay on a thread's stacks only because a range covers their tail call.
class KeptFrames {
 public:
  bool keep(uintptr_t address, uint32_t bytes) {
    release(address);
    if (count_ == frames_.size() || bytes > kMostBytes - bytes_) return false;
    frames_[count_++] = {address, bytes};
    bytes_ += bytes;
    return true;
  }

  /// Also forgets the frames just below, which an exception or a longjmp has left. Those further
  /// away stay, since they may be alive on the stack of another fiber.
  void release(uintptr_t address) {
    constexpr uintptr_t kSurelySameStack = 1024;
    for (uint32_t i = count_; i-- > 0;) {
      if (address - frames_[i].address > kSurelySameStack) continue;
      bytes_ -= frames_[i].bytes;
      frames_[i] = frames_[--count_];
    }
  }

 private:
  static constexpr uint32_t kMostBytes = 16 << 10;

  struct Frame {
    uintptr_t address;
    uint32_t bytes;
  };

  uint32_t count_;
  uint32_t bytes_;
  std::array<Frame, 128> frames_;
};

/// Null if there is no memory for them.
KeptFrames* keptFramesOf(const Lane& lane) {
  static std::array<KeptFrames*, 1U << 16U> byLane;
  if (lane.index >= byLane.size()) return nullptr;
  KeptFrames*& frames = byLane[lane.index];
  if (!frames) frames = static_cast<KeptFrames*>(mapMemory(sizeof(KeptFrames)));
  return frames;
}

}  // namespace

Forwarder* forwarder = nullptr;

autoprof_token beginRange(autoprof_site* site) noexcept {
  Lane* lane = threadState.lane;
  const SiteId id = __atomic_load_n(&site->id, __ATOMIC_RELAXED);
  if (__builtin_expect(lane && id != 0 && threadState.busy == 0, 1)) {
    const HotPathScope scope;
    const uint32_t depth = lane->depth + 1;
    if (__builtin_expect(depth <= Lane::kNamedDepth, 1) && appendQuickly(*lane, Tag::Begin, id)) {
      lane->openSites[depth] = id;
      lane->depth = depth;
      return depth;
    }
  }
  return beginSlowly(site);
}

void endRange(autoprof_token token) noexcept {
  Lane* lane = threadState.lane;
  if (__builtin_expect(lane && threadState.busy == 0, 1)) {
    const HotPathScope scope;
    if (__builtin_expect(token <= lane->depth && token > lane->depthOfLastScope, 1) &&
        appendQuickly(*lane, Tag::End, token)) {
      lane->depth = token - 1;
      return;
    }
  }
  endSlowly(token);
}

autoprof_describer* startDescribing() noexcept {
  Lane* lane = threadState.lane;
  if (threadState.busy != 0 || threadState.muted) return nullptr;
  if (!lane) lane = guarded(recordingLane);
  if (!lane) return nullptr;
  threadState.busy = ThreadState::kLockFree;
  threadState.muted = true;
  lane->errnoBeforeDescribing = *lane->errnoPlace;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  return lane->describer.start(isOn(Switch::Shapes));
}

Description finishDescribing() noexcept {
  threadState.muted = false;
  threadState.busy -= ThreadState::kLockFree;
  const Describer& describer = threadState.lane->describer;
  if (describer.wasCut()) countLoss(Loss::TextCut);
  return describer.result();
}

autoprof_token finishDescribingAndBegin(const autoprof_site& site) noexcept {
  Lane& lane = *threadState.lane;
  *lane.errnoPlace = lane.errnoBeforeDescribing;
  const SiteId id = __atomic_load_n(&site.id, __ATOMIC_RELAXED);
  const Description description = lane.describer.result();
  const uint32_t depth = lane.depth + 1;
  if (site.type != AUTOPROF_SITE_RANGE || id == 0 || depth > Lane::kNamedDepth ||
      lane.describer.wasCut() ||
      !appendQuickly(lane, {Tag::Described, id, 0, 0, description.label, description.shapes})) {
    return 0;
  }
  enterRange(lane, id, description.label);
  threadState.muted = false;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  threadState.busy = 0;
  return depth;
}

bool answerFrameRequest(const autoprof_site& request) noexcept {
  Lane* lane = threadState.lane ? threadState.lane : guardedBriefly(recordingLane);
  if (!lane || threadState.busy != 0) return false;
  const HotPathScope scope;
  const ErrnoGuard errnoGuard;
  KeptFrames* frames = keptFramesOf(*lane);
  const auto address = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  if (request.type == AUTOPROF_RELEASE_FRAME) {
    if (frames) frames->release(address);
    return true;
  }
  const bool isKept = frames && frames->keep(address, request.line);
  if (!isKept) countLoss(Loss::TooDeep);
  return isKept;
}

autoprof_token beginDescribedRange(Lane& lane, const Site& site, const Description& description) {
  if (lane.depth == kLargestSubject) {
    countLoss(Loss::TooDeep);
    return 0;
  }
  const bool isPlain = description.label.empty() && description.shapes.empty();
  const Entry entry{
      isPlain ? Tag::Begin : Tag::Described, site.id, 0, 0, description.label, description.shapes};
  if (forwarder) {
    forwardBegin(site, description);
  } else if (!lane.append(entry, Priority::Range)) {
    return 0;
  }
  enterRange(lane, site.id, description.label);
  return lane.depth;
}

autoprof_token checkpoint(const Lane& lane) {
  return kCheckpoint | lane.scopeCount << kScopeCountShift | lane.depth;
}

bool isInScope(const Lane& lane, const Site* identity) {
  return std::any_of(lane.scopes.begin(), lane.scopes.begin() + lane.scopeCount,
                     [&](const Lane::Scope& scope) { return scope.identity == identity; });
}

bool hasRoomForScope(const Lane& lane) {
  if (lane.scopeCount == lane.scopes.size()) countLoss(Loss::TooDeep);
  return lane.scopeCount < lane.scopes.size();
}

autoprof_token enterScope(Lane& lane, const Site* identity, void (*leave)(uint64_t),
                          uint64_t handle) {
  const autoprof_token token = checkpoint(lane);
  lane.scopes[lane.scopeCount++] = {lane.depth, identity, leave, handle};
  lane.depthOfLastScope = lane.depth;
  return token;
}

void endAllRanges(Lane& lane) {
  unwindTo(lane, 0, 0);
}

void reportUnmatchedEnd() {
  countLoss(Loss::UnmatchedEnd);
  if (!isOn(Switch::Ranges) && !isOn(Switch::ForeignRanges)) return;
  sayOnce(
      "a range was ended on a thread that had not begun it; such ends are ignored and counted "
      "as unmatched_ends");
}

}  // namespace autoprof
