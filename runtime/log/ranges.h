// Ranges, steps and captures that end with their scope.
#pragma once

#include "autoprof/abi.h"
#include "log/describer.h"
#include "log/lane.h"

namespace autoprof {

/// The hot pair. On the usual path they take no lock, allocate nothing and make no system call.
/// A range's token is its depth.
autoprof_token beginRange(autoprof_site* site) noexcept;
void endRange(autoprof_token token) noexcept;

/// The describing stage of abi.h. Start it outside any RuntimeScope, and finish it first thing
/// inside one that takes over. `frame` is the instrumented function's.
autoprof_describer* startDescribing(const autoprof_site& site, uintptr_t frame) noexcept;
Description finishDescribing() noexcept;
/// Call this first, outside any RuntimeScope: it undoes what accessors did to errno, and for a
/// range it mostly does all the rest too. Otherwise it returns 0.
autoprof_token finishDescribingAndBegin(const autoprof_site& site) noexcept;

/// Answers an autoprof_frame_request.
bool answerFrameRequest(const autoprof_site& request) noexcept;

/// Ends what was entered since the checkpoint, for a longjmp that has come back to it.
void unwind(autoprof_token checkpoint) noexcept;

// The rest need a RuntimeScope.

autoprof_token beginDescribedRange(Lane& lane, const Site& site, const Description& description);

// A checkpoint's token is this flag, the number of open scopes and the depth.
constexpr autoprof_token kEmptyCheckpoint = 1U << 31U;
constexpr unsigned kScopeCountShift = 24;

constexpr autoprof_token checkpoint(uint32_t scopeCount, uint32_t depth) {
  return kEmptyCheckpoint | scopeCount << kScopeCountShift | depth;
}

/// A token that stands for all that is open now; `endRange` ends what was entered after it.
inline autoprof_token checkpoint(const Lane& lane) {
  return checkpoint(lane.scopeCount, lane.depth);
}

/// The innermost, or null.
inline const Lane::Scope* findScope(const Lane& lane, const Site* identity) {
  for (uint32_t index = lane.scopeCount; index-- > 0;) {
    if (lane.scopes[index].identity == identity) return &lane.scopes[index];
  }
  return nullptr;
}

/// Counts a loss if there is none.
bool hasRoomForScope(const Lane& lane);

/// The scope is left, inside a RuntimeScope, when the returned token or an older one is ended.
[[gnu::always_inline]] inline autoprof_token enterScope(Lane& lane, const Site* identity,
                                                        Lane::Scope::Leave leave, uint64_t handle,
                                                        CallSite caller = {}) {
  const autoprof_token token = checkpoint(lane);
  lane.depthOfLastScope = lane.depth;
  lane.scopes[lane.scopeCount] = {lane.depth, identity, leave, handle, caller};
  std::atomic_signal_fence(std::memory_order_seq_cst);
  ++lane.scopeCount;
  return token;
}

/// Without calling its `leave`.
inline void dropLastScope(Lane& lane) {
  const uint32_t count = --lane.scopeCount;
  lane.depthOfLastScope = count > 0 ? lane.scopes[count - 1].depth : 0;
}

/// Also ends all that was entered inside it.
void leaveScope(Lane& lane, const Lane::Scope& scope);

void endAllRanges(Lane& lane);

/// Counts an end that has no begin, and warns of the first.
void reportUnmatchedEnd();

}  // namespace autoprof
