#pragma once

#include <cstdint>

#include "format/memory_records.h"
#include "log/source_lanes.h"

namespace autoprof::memory {

/// Numbers all allocations and frees, and keeps the newest in the log. It outlives each ledger, so
/// that no number is used twice.
class History {
 public:
  void setCapacity(size_t events) {
    capacity_ = events;
    ring_.setCapacity(events * kRecordWords<MemoryEventRecord>);
  }
  size_t capacity() const { return capacity_; }

  /// The number of the next event.
  uint64_t count() const { return count_; }
  [[gnu::always_inline]] void add(const MemoryBlock& block, Ticks time, int64_t allocatedAfter,
                                  int64_t reservedAfter, uint32_t threadId, bool isFree) {
    ring_.emplace<MemoryEventRecord>(time, block, time, count_++, allocatedAfter, reservedAfter,
                                     threadId, uint32_t{isFree});
  }
  void add(const RetractionRecord& record) { ring_.emplace<RetractionRecord>(record.time, record); }

  const RecordRing& ring() const { return ring_; }

 private:
  RecordRing ring_;
  size_t capacity_ = 0;
  uint64_t count_ = 0;
};

}  // namespace autoprof::memory
