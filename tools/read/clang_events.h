// The dialect of clang's and lld's -ftime-trace.
#pragma once

#include "read/chrome_event.h"

namespace autoprof {

/// A `Total …` span adds up the others of its name, on a row of its own.
inline bool isClangTotal(const ChromeEvent& event) {
  return startsWith(event.name, "Total ") && !event["avg ms"].isNull();
}

/// In newer versions, the span of a header is a pair of async events, as it need not nest with the
/// parser's spans. It is still time of its thread, so it is read as B and E events.
inline void makeClangSourceSynchronous(ChromeEvent& event) {
  if ((event.phase != 'b' && event.phase != 'e') || event.category != "Source") return;
  event.phase = event.phase == 'b' ? 'B' : 'E';
  event.category = {};
}

}  // namespace autoprof
