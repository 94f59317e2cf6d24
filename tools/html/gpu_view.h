#pragma once

#include <cstddef>

#include "html/page_data.h"
#include "report/report.h"

namespace autoprof {

/// Writes the kernel classes, the operators' rates and the collectives, with up to `most` rows
/// each.
void writeGpuView(PageData& page, const Detail& detail, size_t most, Thinned& thinned);

}  // namespace autoprof
