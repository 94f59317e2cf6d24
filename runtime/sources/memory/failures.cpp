#include "sources/memory/failures.h"

#include <sys/mman.h>

#include <chrono>
#include <memory>
#include <new>

#include "log/arena.h"
#include "log/excerpt.h"
#include "log/reserve.h"
#include "log/scope.h"
#include "model/memory_decoder.h"
#include "sources/memory/memory.h"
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

constexpr const char* kUnknownTotals =
    "this snapshot lacks the tensors from before memory tracking began, as PyTorch has not yet "
    "given this device's totals; if it gives up too, the next snapshot has them";

}  // namespace

void Failures::report(Space space, uint64_t size, int64_t deviceFree) {
  openReserve();
  const uint64_t snapshotsBefore = snapshots_;
  const FailedAllocation failure{describeRequest(space, size), deviceFree};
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
      MemorySnapshot snapshot = snapshotOf(failure, true);
      if (hasStoodDown()) {
        snapshot.losses.notes.emplace_back(
            "the heap's changes after profiling stopped are missing");
      }
      host_.saveFailure(snapshot);
    });
    ++snapshots_;
  } else if (deservesLine(failure.request)) {
    const MemorySnapshot named = snapshotOf(failure, false);
    say(format("out of memory: {}; this is failure {}, and {}",
               describeFailure(named, named.failure.value_or(failure)), count_,
               hasWaited ? "it came during the last snapshot"
                         : format("only {} get a snapshot", kMostSnapshots)));
  }
}

bool Failures::deservesLine(const MemoryBlock& request) {
  const bool isNewKind =
      kindsTold_.size() < kMostKindsTold &&
      kindsTold_.emplace(request.space, request.ranges, magnitudeOf(request.size)).second;
  return isNewKind || (count_ & (count_ - 1)) == 0;
}

MemorySnapshot Failures::snapshotOf(const FailedAllocation& failure, bool withBlocks) {
  const auto state = std::make_shared<State>();
  bookkeeper_.atThisMoment([=](Ledger& ledger) {
    const Space space = failure.request.space;
    const bool knowsCache = ledger.takeFirstTotals(space);
    if (withBlocks) *state = ledger.stateOfLifetime(space);
    if (const char* note = noteOnOlderBlocks(); note && !knowsCache) {
      state->losses.notes.emplace_back(isDevice(space) ? kUnknownTotals : note);
    }
    FailedAllocation described = failure;
    described.request.step = ledger.stepOf(failure.request.threadId);
    if (!withBlocks) described.request.native = 0;
    state->records.add(described);
  });
  bookkeeper_.catchUp();
  LogExcerpt excerpt = excerptBetween(start_, readAllClocks());
  excerpt.activities.mem = true;
  excerpt.recordLanes = {state->records.view()};
  excerpt.losses = state->losses;

  void* room = withBlocks ? roomForSymbols_.exchange(nullptr) : nullptr;
  if (room) munmap(room, kBytesForSymbols);
  MemorySnapshot snapshot = decodeMemory(excerpt);
  if (room) expectNativeStacks();
  return snapshot;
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
