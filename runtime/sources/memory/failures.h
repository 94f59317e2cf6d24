#pragma once

#include <atomic>
#include <mutex>
#include <set>
#include <tuple>

#include "sources/memory/bookkeeper.h"
#include "sources/source.h"

namespace autoprof::memory {

/// Tells of failed allocations: the first few with a snapshot, and later ones with a line.
class Failures {
 public:
  Failures(Bookkeeper& bookkeeper, SourceHost& host) : bookkeeper_(bookkeeper), host_(host) {}

  void report(Space space, uint64_t size, int64_t deviceFree);
  /// Maps what a snapshot gives back to the system for reading symbols and debug information,
  /// which the reserve cannot serve.
  void expectNativeStacks();
  void recoverInChild();

 private:
  bool deservesLine(const MemoryBlock& request);
  MemorySnapshot snapshotOf(const FailedAllocation& failure, bool withBlocks);

  Bookkeeper& bookkeeper_;
  SourceHost& host_;
  ClockAnchor start_ = readAllClocks();
  std::atomic<void*> roomForSymbols_{nullptr};

  std::timed_mutex mutex_;
  uint64_t count_ = 0;
  std::atomic<uint64_t> snapshots_{0};
  /// The space, the ranges and the magnitude of the size.
  std::set<std::tuple<Space, StackId, size_t>> kindsTold_;
};

}  // namespace autoprof::memory
