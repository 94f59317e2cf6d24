// Where steps begin and end. One that no window needs takes no lock and makes no system call.
// Every call needs a RuntimeScope, and a lane is the calling thread's.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "autoprof/abi.h"
#include "log/lane.h"

namespace autoprof {

struct StepStart {
  std::string_view kind;
  const Site* site = nullptr;
  std::string_view shapes{};
  std::optional<int64_t> number{};  ///< sets the counter
};

// The next three return 0 for a step that does not count, such as one inside another of its kind.

/// A step that lasts as long as its scope. `endRange` ends it.
autoprof_token beginScopedStep(Lane& lane, const StepStart& start, CallSite caller);
/// One of autoprof_step_begin, which lasts until `endStep`; see StepLifetime.
autoprof_token beginApiStep(Lane& lane, const StepStart& start, CallSite caller);
/// One of another library's NVTX ranges. Several may be open on a thread.
autoprof_token beginForeignStep(Lane& lane, const StepStart& start);
/// For the last two, on any thread.
void endStep(Lane& lane, autoprof_token token);

/// Ends the step of the kind that the last call began, if it is open, and begins another.
void nextStep(Lane& lane, const StepStart& start);
void nextStep(Lane& lane, StepKind& kind, const StepStart& start);
/// The same if no window needs the step, which then takes no lock. Otherwise it does nothing.
std::optional<int64_t> nextGrantedStep(Lane& lane, StepKind& kind);
void finishStep(Lane& lane, std::string_view kindName);
bool hasHadSteps(std::string_view kindName);

void setStepCounter(std::string_view kindName, int64_t next);
int64_t stepCounter(std::string_view kindName);
void pauseSteps();
void resumeSteps();

/// From now on, steps note when they begin, for clients of the control socket.
void startTimingSteps();

}  // namespace autoprof
