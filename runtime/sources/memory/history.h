#pragma once

#include <cstdint>
#include <vector>

#include "format/memory_records.h"

namespace autoprof::memory {

/// Numbers all events, and keeps the newest.
class History {
 public:
  /// A change overwrites the events so far.
  void setCapacity(size_t events);

  /// The place of the next event.
  MemoryEvent& append() {
    if (next_ == events_.size()) extend();
    MemoryEvent& event = events_[next_];
    ++count_;
    if (++next_ == capacity_) next_ = 0;
    return event;
  }

  /// An empty block takes the event out.
  void replaceBlock(uint64_t number, const MemoryBlock& block);
  void lowerTotalsFrom(uint64_t number, Space space, int64_t bytes);

  uint64_t count() const { return count_; }
  uint64_t firstKept() const { return count_ - events_.size(); }
  std::vector<MemoryEvent> from(uint64_t number) const;
  size_t bytes() const { return events_.capacity() * sizeof(MemoryEvent); }

 private:
  void extend();
  size_t placeOf(uint64_t number) const { return (number - first_) % capacity_; }

  size_t askedCapacity_ = 1;
  size_t capacity_ = 1;
  std::vector<MemoryEvent> events_;  ///< a ring once it is full
  size_t next_ = 0;
  uint64_t first_ = 0;  ///< the number of the event that took the ring's first place
  uint64_t count_ = 0;
};

}  // namespace autoprof::memory
