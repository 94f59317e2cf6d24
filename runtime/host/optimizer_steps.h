// The steps of a PyTorch script that marks none, which end as its optimizer steps. They are called
// "step", but have a kind of their own, so that a script which turns out to mark steps after all
// numbers those from the start. Every call needs a RuntimeScope.
#pragma once

#include <cstdint>

#include "log/lane.h"
#include "windows/window_manager.h"

namespace autoprof {

/// Says that `autoprof run` has brought the runtime into a script for these steps.
void allowOptimizerSteps();
bool areOptimizerStepsAllowed();

/// Ends the open step and begins the next, unless the program has steps of its own. The open one
/// stood for `missed` more iterations, whose numbers are passed over.
void nextOptimizerStep(Lane& lane, int64_t missed);

// These need the windows' lock.

/// They stop for good, and their open windows are dropped.
void stopOptimizerSteps(WindowManager& windows);
/// For each step that the windows hear of, as they do of the first of each kind.
void yieldOptimizerStepsTo(const StepKind& kind, WindowManager& windows);
/// For the script's end. What followed the last optimizer step is no step, unless it failed.
void finishOptimizerSteps(WindowManager& windows, bool hasFailed);

}  // namespace autoprof
