// The steps of a ProfileScope, whose program marks only where each one ends. So a step begins with
// the scope and after each mark, and is withdrawn if no mark ever ends it.
// Every call needs a RuntimeScope, and a lane is the calling thread's.
#pragma once

#include "log/lane.h"
#include "windows/window_manager.h"

namespace autoprof {

/// Call it while every counter is at its start. The step is tentative: the program may turn out to
/// mark its steps in another way.
void beginFirstProfileStep(Lane& lane);
void nextProfileStep(Lane& lane);

// These need the windows' lock.

/// For the begin of any other step.
void withdrawTentativeStep(WindowManager& windows);
/// For the end of the scope. After a failure the open step is kept, as it is the one that failed.
void withdrawLastProfileStep(WindowManager& windows, bool hasFailed);

}  // namespace autoprof
