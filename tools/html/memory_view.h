#pragma once

#include <cstddef>

#include "html/page_data.h"
#include "report/memory_use.h"

namespace autoprof {

/// Writes each space's curve, growth and holders of the peak. Moments count from `start`.
void writeMemoryView(PageData& page, const MemoryUse& memory, Nanos start, size_t mostSpaces,
                     Thinned& thinned);

}  // namespace autoprof
