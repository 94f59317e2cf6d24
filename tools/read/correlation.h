#pragma once

#include "read/stored_trace.h"

namespace autoprof {

/// Where several calls have one correlation id, gives the later ones and their work new ids.
/// That happens in a file of several processes or recordings. It leaves the work sorted by id.
void separateReusedCorrelations(StoredTrace& trace);

}  // namespace autoprof
