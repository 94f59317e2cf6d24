#include "sources/cpu/counters.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "support/perf_event.h"

namespace autoprof::cpu {

bool Counters::Event::isStillOurs() const {
  uint64_t found = 0;
  return ioctl(file, PERF_EVENT_IOC_ID, &found) == 0 && found == id;
}

Counters::Counters() {
  events_.reserve(kCounterNames.size());
  for (const uint64_t counter :
       {PERF_COUNT_HW_CPU_CYCLES, PERF_COUNT_HW_INSTRUCTIONS, PERF_COUNT_HW_CACHE_MISSES}) {
    perf_event_attr attributes = userCodeEvent(PERF_TYPE_HARDWARE, counter);
    attributes.read_format =
        PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    attributes.disabled = events_.empty();
    Descriptor event =
        openPerfEvent(attributes, 0, -1, events_.empty() ? -1 : events_.front().file);
    uint64_t id = 0;
    if (ioctl(event.get(), PERF_EVENT_IOC_ID, &id) != 0) {
      close();
      return;
    }
    events_.push_back({event.release(), id});
  }
  ioctl(events_.front().file, PERF_EVENT_IOC_ENABLE, 0);
}

void Counters::close() {
  for (const Event& event : events_) {
    if (event.isStillOurs()) ::close(event.file);
  }
  events_.clear();
}

std::optional<Counters::Reading> Counters::read() const {
  struct {
    uint64_t size;
    uint64_t enabled;
    uint64_t running;
    Counts counts;
  } group{};
  if (events_.empty() || !events_.front().isStillOurs() ||
      ::read(events_.front().file, &group, sizeof group) != sizeof group) {
    return std::nullopt;
  }
  return Reading{group.counts, group.enabled - group.running};
}

}  // namespace autoprof::cpu
