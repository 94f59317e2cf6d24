#include "sources/memory/history.h"

#include <algorithm>
#include <new>
#include <utility>

namespace autoprof::memory {
namespace {

constexpr size_t kMostReservedEvents = 1'000'000;

// In place of the thread, marks the event of an allocation that became a segment.
constexpr uint32_t kRetracted = 0;

}  // namespace

void History::setCapacity(size_t events) {
  if (std::exchange(askedCapacity_, events) == events) return;
  capacity_ = events;
  events_.clear();
  // Now, rather than when the program may have used up the memory.
  events_.reserve(std::min(events, kMostReservedEvents));
  next_ = 0;
  first_ = count_;
}

void History::extend() {
  try {
    events_.emplace_back();
  } catch (const std::bad_alloc&) {
    if (events_.empty()) throw;
    capacity_ = events_.size();
    next_ = 0;
  }
}

void History::replaceBlock(uint64_t number, const MemoryBlock& block) {
  if (number < firstKept()) return;
  MemoryEvent& event = events_[placeOf(number)];
  event.block = block;
  if (block.size == 0) event.threadId = kRetracted;
}

void History::lowerTotalsFrom(uint64_t number, Space space, int64_t bytes) {
  for (number = std::max(number, firstKept()); number < count_; ++number) {
    MemoryEvent& event = events_[placeOf(number)];
    if (event.block.space == space) event.allocatedAfter -= bytes;
  }
}

std::vector<MemoryEvent> History::from(uint64_t number) const {
  std::vector<MemoryEvent> events;
  events.reserve(count_ - number);
  for (; number < count_; ++number) {
    const MemoryEvent& event = events_[placeOf(number)];
    if (event.threadId != kRetracted) events.push_back(event);
  }
  return events;
}

}  // namespace autoprof::memory
