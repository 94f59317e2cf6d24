// Ranges, steps and captures that end with their scope.
#pragma once

#include "autoprof/abi.h"
#include "record/describer.h"
#include "record/lane.h"

namespace autoprof {

/// The hot pair. On the usual path they take no lock, allocate nothing and make no system call.
/// A range's token is its depth.
autoprof_token beginRange(autoprof_site* site) noexcept;
void endRange(autoprof_token token) noexcept;

/// The describing stage of abi.h. Start it outside any RuntimeScope, and finish it first thing
/// inside one.
autoprof_describer* startDescribing() noexcept;
Description finishDescribing() noexcept;
/// Call this first, outside any RuntimeScope: it undoes what accessors did to errno, and for a
/// range it mostly does all the rest too. Otherwise it returns 0.
autoprof_token finishDescribingAndBegin(const autoprof_site& site) noexcept;

/// Answers an autoprof_frame_request.
bool answerFrameRequest(const autoprof_site& request) noexcept;

// The rest need a RuntimeScope.

autoprof_token beginDescribedRange(Lane& lane, const Site& site, const Description& description);

/// A token that stands for all that is open now; `endRange` ends what was entered after it.
autoprof_token checkpoint(const Lane& lane);
constexpr autoprof_token kEmptyCheckpoint = 1U << 31U;

bool isInScope(const Lane& lane, const Site* identity);
/// Counts a loss if there is none.
bool hasRoomForScope(const Lane& lane);
/// `leave` is called, inside a RuntimeScope, when the returned token or an older one is ended.
autoprof_token enterScope(Lane& lane, const Site* identity, void (*leave)(uint64_t),
                          uint64_t handle);

void endAllRanges(Lane& lane);

/// Counts an end that has no begin, and warns of the first.
void reportUnmatchedEnd();

}  // namespace autoprof
