// Events with run-time names, from the API and from other code's NVTX.
// Call these inside one RuntimeScope. They copy their strings, and record only if the domain's
// switch is on: Ranges for kOwnDomain, ForeignRanges for the others.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "log/lane.h"
#include "log/sites.h"

namespace autoprof {

/// A range that nests within its domain and thread, but need not nest with any other.
/// Call both whether or not anything is recording, so that they stay matched. Returns whether it
/// was recorded.
bool pushRange(Domain domain, std::string_view name);
/// An unmatched pop is counted, warned of once, and returns false.
bool popRange(Domain domain);
/// As `popRange`, for the innermost of the API's ranges that has this name.
bool popRangeNamed(std::string_view name);
/// For scopes that take turns on a thread, as coroutines do: each ends the range that it began.
void pushOwnedRange(const void* owner, std::string_view name);
bool popOwnedRange(const void* owner);
/// For a thread that exits.
void popAllRanges(Lane& lane);

/// For a source that matches its own begins and ends: these change the lane's stack of pushed
/// ranges, and write nothing. Returns null, and counts that, if the stack is full.
Lane::PushedRange* addPushedRange(Lane& lane, Domain domain, std::string_view name);
void removePushedRange(Lane& lane, uint32_t index);

/// A range that may end on another thread. Returns 0 if it is not recorded.
uint64_t startSpan(Domain domain, std::string_view name);
void endSpan(uint64_t span);

/// Returns whether it was recorded.
bool recordMark(Domain domain, std::string_view name);
void recordCounter(std::string_view name, double value);

/// Names a thread in traces, over the name that the kernel has for it.
void nameThread(uint32_t threadId, std::string_view name);

/// The name, with its label, of the innermost range open on this thread; empty if there is none.
/// Instrumented functions count only if Switch::Ranges was on when they were entered.
std::string innermostRangeName();

}  // namespace autoprof
