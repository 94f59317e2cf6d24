#pragma once

#include <linux/perf_event.h>

#include <cstddef>
#include <cstdint>
#include <vector>

#include "sources/cpu/feed.h"

namespace autoprof::cpu {

/// One performance event and the buffer that the kernel writes its records to. The mapping alone
/// keeps the event alive, so it takes none of the host's descriptors, and a child has no part of
/// it.
class PerfRing {
 public:
  /// The attributes of an event that has all that is demanded.
  static perf_event_attr attributesFor(const Demands& demands);
  /// The least that holds a few milliseconds of such an event's records.
  static size_t smallestSize(const perf_event_attr& attributes);

  /// Takes a smaller buffer if it must. Throws std::system_error, with ENOMEM if there is none.
  PerfRing(const perf_event_attr& attributes, uint32_t threadId, int cpu, size_t bytes);
  PerfRing(const PerfRing&) = delete;
  PerfRing& operator=(const PerfRing&) = delete;
  ~PerfRing();

  void read(std::vector<Event>& events, Feed::Status& status);

 private:
  void decode(const perf_event_header& header, const char* body, std::vector<Event>& events,
              Feed::Status& status) const;

  perf_event_mmap_page* control_ = nullptr;
  size_t bytes_ = 0;
  uint32_t processId_;
  Nanos period_;
  bool hasStacks_;
};

}  // namespace autoprof::cpu
