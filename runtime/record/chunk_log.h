// The one log that all threads write and all windows read. Its lock is taken once a chunk.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "record/lane.h"

namespace autoprof {

void setLogCapacity(size_t bytes);
/// Until the next hold opens, what threads write shows how much memory to get ready for it.
void beginLogWarmup();
bool logHasRoom(Priority priority);

/// Gives the lane an empty chunk. If there is none to be had, the lane keeps the one that it has.
bool renewChunk(Lane& lane, Priority priority);

/// A lane for a new thread, or null if memory has run out.
Lane* takeLane();
void giveBackLane(Lane& lane);

void lockLogForFork();
void unlockLogInParent();
/// Drops every hold, and frees the lanes of the threads that the child does not have.
void unlockLogInChild();

/// Keeps every chunk that is written to between its construction and `close`. Holds may overlap;
/// a chunk is used again when the last of its holds is gone.
class LogHold {
 public:
  LogHold();
  LogHold(const LogHold&) = delete;
  LogHold& operator=(const LogHold&) = delete;
  ~LogHold();

  void close();
  /// The chunks of each lane in order. They reach a little past both ends of the hold.
  std::vector<LaneView> view() const;

 private:
  bool covers(const Chunk& chunk) const;

  uint64_t opened_;
  uint64_t closed_ = UINT64_MAX;
};

}  // namespace autoprof
