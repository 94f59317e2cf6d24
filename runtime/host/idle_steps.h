// The hot path of steps, for a thread outside the runtime. Each function does nothing, and returns
// 0 or false, unless the step is a usual one that no window needs. Those of steps.h then do the
// work.
#pragma once

#include "autoprof/abi.h"
#include "log/lane.h"

namespace autoprof {

autoprof_token tryBeginScopedStep(const autoprof_site& site, const CallSite& caller) noexcept;
bool tryEndScopedStep(autoprof_token token) noexcept;

autoprof_token tryBeginApiStep(const char* name, const CallSite& caller) noexcept;
bool tryEndApiStep(autoprof_token token) noexcept;

bool tryNextStep(const char* name) noexcept;

}  // namespace autoprof
