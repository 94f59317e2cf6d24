#include "sources/memory/failures.h"

#include <sys/mman.h>

#include <chrono>
#include <memory>
#include <new>

#include "log/arena.h"
#include "log/reserve.h"
#include "log/scope.h"
#include "sources/memory/naming.h"
#include "support/format.h"
#include "support/log.h"
#include "system/abandon.h"
#include "write/memory_summary.h"

namespace autoprof::memory {
namespace {

// Caching allocators fail and retry as a matter of course.
constexpr uint64_t kMostSnapshots = 5;
constexpr size_t kMostKindsTold = 100;

constexpr size_t kBytesForSymbols = size_t{32} << 20U;
// A waiting thread may hold a lock that the trace-ready callback needs.
constexpr std::chrono::seconds kLongestWait{60};

}  // namespace

void Failures::report(Space space, uint64_t size, int64_t deviceFree) {
  openReserve();
  const uint64_t snapshotsBefore = snapshots_;
  const FailedAllocation failure{{0, size, currentOrigin(), space}, 0, deviceFree};
  // Even a failure that gets no snapshot waits, as its error may end the process.
  const std::unique_lock lock(mutex_, std::chrono::system_clock::now() + kLongestWait);
  if (!lock) {
    sayOnce(
        format("out of memory: {} could not give {} bytes, while another snapshot is being saved",
               spaceName(space), size));
    return;
  }
  ++count_;
  // Threads that run out together would all save the same.
  const bool hasWaited = snapshots_ != snapshotsBefore;
  if (!hasWaited && snapshots_ < kMostSnapshots) {
    guarded([&] {
      RawSnapshot raw = snapshotOf(failure, true);
      if (hasStoodDown())
        raw.losses.notes.emplace_back("the heap's changes after profiling stopped are missing");
      save_(raw.snapshot, raw.losses);
    });
    ++snapshots_;
  } else if (deservesLine(failure.request)) {
    const MemorySnapshot named = snapshotOf(failure, false).snapshot;
    say(format("out of memory: {}; this is failure {}, and {}",
               describeFailure(named, named.failure.value_or(failure)), count_,
               hasWaited ? "it came during the last snapshot"
                         : format("only {} get a snapshot", kMostSnapshots)));
  }
}

bool Failures::deservesLine(const MemoryBlock& request) {
  const bool isNewKind =
      kindsTold_.size() < kMostKindsTold &&
      kindsTold_.emplace(request.space, request.origin.ranges, magnitudeOf(request.size)).second;
  return isNewKind || (count_ & (count_ - 1)) == 0;
}

RawSnapshot Failures::snapshotOf(const FailedAllocation& failure, bool withBlocks) {
  const auto raw = std::make_shared<RawSnapshot>();
  bookkeeper_.atThisMoment([=](Ledger& ledger) {
    if (withBlocks) *raw = ledger.snapshotOfLifetime(failure.request.space);
    Origin& origin = raw->snapshot.failure.emplace(failure).request.origin;
    origin.step = ledger.stepOf(origin.threadId);
    if (!withBlocks) origin.native = 0;
  });
  bookkeeper_.catchUp();
  void* room = withBlocks ? roomForSymbols_.exchange(nullptr) : nullptr;
  if (room) munmap(room, kBytesForSymbols);
  finishSnapshot(raw->snapshot, TimeBase(start_, readAllClocks()));
  if (room) expectNativeStacks();
  return std::move(*raw);
}

void Failures::expectNativeStacks() {
  if (roomForSymbols_) return;
  if (void* surplus = roomForSymbols_.exchange(mapMemory(kBytesForSymbols))) {
    munmap(surplus, kBytesForSymbols);
  }
}

void Failures::recoverInChild() {
  new (&mutex_) std::timed_mutex;
  abandonInPlace(kindsTold_);
}

}  // namespace autoprof::memory
