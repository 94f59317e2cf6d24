// The life of a recording thread: its lane and its name.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "log/lane.h"

namespace autoprof {

/// Call once, before any thread records.
void startThreadTracking();

/// This thread's lane, made on first use. Null if the thread may not record now (see `mayRecord`).
Lane* recordingLane();

/// As `recordingLane`, for one event that may come after the thread's exit handler, as a free does.
class BriefLane {
 public:
  explicit BriefLane(bool isFree = false)
      : isBorrowed_(threadState.isExiting || (isFree && !threadState.lane && mayBePastExit())),
        lane_(recordingLane()) {}
  BriefLane(const BriefLane&) = delete;
  BriefLane& operator=(const BriefLane&) = delete;
  ~BriefLane() {
    if (lane_ && isBorrowed_) giveBackIfUnused();
  }

  Lane* get() const { return lane_; }

 private:
  static bool mayBePastExit();
  void giveBackIfUnused();

  bool isBorrowed_;
  Lane* lane_;
};

/// The name given by `nameThread`, or else the kernel's; also for a thread that has exited.
std::string nameOfThread(uint32_t threadId);

/// Keeps the kernel's name of a thread for after its exit.
void rememberThreadName(uint32_t threadId, std::string_view name);

/// Of the live threads, and of those that have ended lately.
std::map<uint32_t, std::string> namesOfAllThreads();

void resetThreadsInChild();

}  // namespace autoprof
