#pragma once

#include <atomic>
#include <mutex>
#include <set>
#include <tuple>

#include "sources/memory/bookkeeper.h"
#include "sources/memory/memory.h"

namespace autoprof::memory {

/// Tells of failed allocations: the first few with a snapshot, and later ones with a line.
class Failures {
 public:
  Failures(Bookkeeper& bookkeeper, FailureHandler save)
      : bookkeeper_(bookkeeper), save_(std::move(save)) {}

  void report(Space space, uint64_t size, int64_t deviceFree);
  /// Maps what a snapshot gives back to the system for reading symbols and debug information,
  /// which the reserve cannot serve.
  void expectNativeStacks();
  void recoverInChild();

 private:
  bool deservesLine(const MemoryBlock& request);
  RawSnapshot snapshotOf(const FailedAllocation& failure, bool withBlocks);

  Bookkeeper& bookkeeper_;
  FailureHandler save_;
  ClockAnchor start_ = readAllClocks();
  std::atomic<void*> roomForSymbols_{nullptr};

  std::timed_mutex mutex_;
  uint64_t count_ = 0;
  std::atomic<uint64_t> snapshots_{0};
  /// The space, the ranges and the magnitude of the size.
  std::set<std::tuple<Space, StackId, size_t>> kindsTold_;
};

}  // namespace autoprof::memory
