// The lanes to which a source appends what it learns of late, or on no thread of the program's.
// They share the log's cap and retention with all other lanes. Each lives as long as the process,
// and takes one writer at a time, inside a RuntimeScope.
#pragma once

#include <initializer_list>
#include <new>
#include <string_view>

#include "format/records.h"
#include "log/chunk_log.h"

namespace autoprof {

/// A row of ranges that have times of their own, such as those of a device.
class Track {
 public:
  explicit Track(std::string_view name);

  /// Ranges must come in order, and must not overlap. The details are the entries of
  /// log/attributes.h: arguments, metrics and the ends of flows.
  void addRange(std::string_view name, Ticks start, Ticks end,
                std::initializer_list<Entry> details = {});

 private:
  Lane& lane_;
};

/// Holds the records of format/records.h.
class RecordLane {
 public:
  RecordLane();

  /// Returns false if the log is full. Even the room that is left in the lane's own chunk then
  /// stays unused, so that all lanes of a source stop at the same moment.
  template <class Record>
  bool append(const Record& record, Priority priority = Priority::Record) {
    if (!logHasRoom(priority)) return false;
    if (!hasRoomFor(kRecordWords<Record>) && !renewChunk(lane_, priority)) return false;
    write<Record>(record);
    return true;
  }

 protected:
  bool hasRoomFor(size_t words) const {
    return static_cast<size_t>(lane_.limit - lane_.cursor.load(std::memory_order_relaxed)) >= words;
  }
  template <class Record, class... Fields>
  [[gnu::always_inline]] void write(const Fields&... fields) {
    Word* at = lane_.cursor.load(std::memory_order_relaxed);
    // Built in place: copying a struct that was just built stalls the CPU.
    new (beginRecord<Record>(at)) Record{fields...};
    Word* end = at + kRecordWords<Record>;
    // A chunk that is used again has long left the cache.
    constexpr size_t kWordsAhead = 128;
    __builtin_prefetch(end + kWordsAhead, 1);
    __builtin_prefetch(end + kWordsAhead + 8, 1);
    lane_.cursor.store(end, std::memory_order_release);
  }

  Lane& lane_;
};

/// A lane that keeps its newest records, in or out of windows, and overwrites the oldest.
class RecordRing : private RecordLane {
 public:
  /// It keeps at least this many words, unless the log has no room for them.
  void setCapacity(size_t words);

  /// Takes the record's fields. Records must come in the order of their times.
  template <class Record, class... Fields>
  [[gnu::always_inline]] void emplace(Ticks time, const Fields&... fields) {
    if (hasRoomFor(kRecordWords<Record>) || makeRoom(time)) write<Record>(fields...);
  }

  size_t bytes() const { return lane_.chunksInRing * Chunk::kBytes; }
  void copyTo(RecordBuffer& records) const;

 private:
  bool makeRoom(Ticks time);

  size_t mostChunks_ = 0;
  uint32_t recordsToSkip_ = 0;
};

}  // namespace autoprof
