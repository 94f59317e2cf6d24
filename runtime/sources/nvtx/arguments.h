// An NVTX event's payload and category, as arguments. Call these inside one RuntimeScope.
#pragma once

#include <nvtx3/nvToolsExt.h>

#include <string_view>

#include "format/log_entries.h"

namespace autoprof::nvtx {

void nameCategory(Domain domain, uint32_t category, std::string_view name);

/// Right after the event itself has been recorded.
void recordArguments(Domain domain, const nvtxEventAttributes_t* event);
/// An event that is only a text has none.
template <class Character>
void recordArguments(Domain /*domain*/, const Character* /*text*/) {}

}  // namespace autoprof::nvtx
