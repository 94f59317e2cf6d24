// A second stack for each recording thread, on which a handler can run when the first overflows.
#pragma once

#include <atomic>

#include "log/lane.h"

namespace autoprof {

extern std::atomic<bool> wantsSignalStacks;

/// Both are for the lane's own thread. One that the host has given a stack keeps that.
void provideSignalStack(Lane& lane);
void takeBackSignalStack(Lane& lane);

}  // namespace autoprof
