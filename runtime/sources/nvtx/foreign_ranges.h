// Sends other code's ranges to the recorder, or makes steps of those that `nvtx_step` names.
// Call these inside one RuntimeScope.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "log/recorder.h"
#include "sources/nvtx/nvtx.h"

namespace autoprof::nvtx {

/// An empty glob makes no steps.
void setStepRule(const std::string& glob, SourceHost& listener);

/// Returns whether it was recorded as a range.
bool push(Domain domain, std::string_view name);
void pop(Domain domain);

uint64_t start(Domain domain, std::string_view name);
/// Whether `start` recorded it as a range.
bool isSpan(uint64_t range);
void end(uint64_t range);

}  // namespace autoprof::nvtx
