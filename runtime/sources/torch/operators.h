// Turns the calls that PyTorch reports into ranges.
#pragma once

#include <array>

#include "log/clock.h"
#include "sources/torch/record_function.h"

namespace autoprof::torch {

/// One for `record_function`, and one for all else.
std::array<Callback, 2> operatorCallbacks();

/// From now on the ranges go to the EventWriter as text, and not into the log.
void sendOperatorsToTool();

/// When an operator was last seen to run under torch.profiler too; 0 if never.
Ticks lastSeenTorchProfiler();

void resetOperatorsInChild();

}  // namespace autoprof::torch
