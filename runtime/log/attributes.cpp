#include "log/attributes.h"

#include "log/event_writer.h"
#include "log/threads.h"

namespace autoprof {

void recordDetail(const Entry& entry) {
  if (Lane* lane = recordingLane()) eventWriter().detail(*lane, entry);
}

}  // namespace autoprof
