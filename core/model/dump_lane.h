#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "format/dump_format.h"
#include "format/log_entries.h"

namespace autoprof {

/// Puts one lane of a raw file together again from its sections, which may come in any order.
class DumpLane {
 public:
  using Words = std::vector<Word>;

  void setThread(uint32_t threadId) { threadId_ = threadId; }
  /// Takes an OpenRange or an OpenPush.
  void addOpen(const dump::Section& section) { open_.push_back(section); }
  /// Returns false if the chunk is damaged. Its sound start is kept.
  bool addChunk(const dump::Section& section, Words words);

  /// Drops the entries after the first missing chunk, as ends would be paired with the wrong
  /// begins. Records do not depend on each other, so they all stay.
  void stopAtFirstGap();
  /// Begins, at the dump's start, what is open and older. A thread may have hung there for long.
  void beginOlderRanges(Ticks start);

  bool holdsRecords() const { return holdsRecords_; }
  LaneView view() const;

 private:
  uint32_t threadId_ = 0;
  bool holdsRecords_ = false;
  std::map<uint64_t, Words> chunks_;
  std::vector<dump::Section> open_;
};

}  // namespace autoprof
