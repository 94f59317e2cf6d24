#include "log/source_lanes.h"

#include <new>

#include "log/recorder.h"

namespace autoprof {
namespace {

// Above any thread id that Linux gives, and those that the decoder makes up.
constexpr uint32_t kFirstTrackId = 30'000'000;

Lane& newLane(Lane::Kind kind) {
  Lane* lane = takeLane(kind);
  if (!lane) throw std::bad_alloc();
  return *lane;
}

}  // namespace

Track::Track(std::string_view name) : lane_(newLane(Lane::Kind::Track)) {
  lane_.threadId = kFirstTrackId + lane_.index;
  lane_.trackName = siteNamed(name).name;
  nameThread(lane_.threadId, name);
}

void Track::addRange(std::string_view name, Ticks start, Ticks end,
                     std::initializer_list<Entry> details) {
  const uint64_t key = ++lane_.lastPushKey;
  if (!lane_.appendAt(start, {Tag::Push, kOwnDomain, key, 0, name}, Priority::Range)) return;
  for (const Entry& detail : details) lane_.appendAt(start, detail, Priority::Range);
  lane_.appendAt(end, {Tag::Pop, 0, key}, Priority::End);
}

RecordLane::RecordLane() : lane_(newLane(Lane::Kind::Records)) {}

void RecordRing::setCapacity(size_t words) {
  // One chunk more has only just been begun, and each wastes a little at its end.
  constexpr size_t kUsedWords = Chunk::kWords - 16;
  mostChunks_ = words / kUsedWords + 2;
  if (words == 0) emptyRing(lane_);
  // This maps memory before the program can use it all up.
  if (words > 0 && !lane_.chunk) makeRoom(0);
}

bool RecordRing::makeRoom(Ticks time) {
  // Asking for every record would slow the program while the log is full.
  constexpr uint32_t kRecordsBetweenTries = 256;
  if (recordsToSkip_ > 0) {
    --recordsToSkip_;
    return false;
  }
  if (renewRingChunk(lane_, mostChunks_, time)) return true;
  recordsToSkip_ = kRecordsBetweenTries;
  return false;
}

void RecordRing::copyTo(RecordBuffer& records) const {
  // Only the ring's writer changes its chunks, so this needs no lock.
  for (const Chunk* chunk = lane_.oldestInRing; chunk; chunk = chunk->nextInRing) {
    records.addCopyOf(chunk->view());
  }
}

}  // namespace autoprof
