// What the coordinator needs of anything that runs while windows do.
#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "options/options.h"
#include "record/clock.h"
#include "trace/basics.h"
#include "trace/gpu_records.h"
#include "trace/memory_records.h"

namespace autoprof {

struct Collected {
  GpuRecords gpu;
  std::optional<MemorySnapshot> memory;
  Losses losses;
  std::string waitNote;  ///< news, where the notes of `losses` are warnings
};

/// One window's use of a source, which runs while any of these is alive. They may overlap.
/// It is destroyed on the collector thread, and is never opened if the window ends in its warm-up.
class Recording {
 public:
  virtual ~Recording() = default;

  /// On the step's thread, just before the window's first step and just after its last.
  /// `close` must be quick.
  virtual void open() {}
  virtual void close() {}

  /// After `close`, unless the window is discarded. It runs on the collector thread, which does
  /// nothing slow besides, so it may wait for a device. Also called during exit, and possibly after
  /// the exit handlers of other libraries.
  virtual void collect(const TimeBase& /*window*/, Collected& /*out*/) {}

  /// For the flight recorder, whose start moves at each step. Must be quick.
  virtual void forgetBefore(Ticks /*start*/) {}
  /// An open recording that has all that this one has; null if the source cannot give one.
  virtual std::unique_ptr<Recording> copy() const { return nullptr; }
};

/// Never destroyed. Every call is inside a RuntimeScope, and only the collector thread's calls can
/// overlap the others.
class Source {
 public:
  virtual ~Source() = default;

  /// As a window's warm-up step begins, or just before `open` if it has none. That may be in a
  /// library's constructor, before `main`. Returns null if the window has no use for this source.
  virtual std::unique_ptr<Recording> prepare(const Options& window) = 0;

  /// Before each call that may prepare or close a window of steps, with no lock held and on any
  /// thread. The place for what takes the loader's lock, whose holder may be waiting for ours.
  virtual void lookForLibraries() {}

  /// As each step begins, in a window or not. Must be quick.
  virtual void onStep() {}
  /// After the windows that the step opens are open, and before those that it ends are closed.
  virtual void onStepBegun(std::string_view /*kind*/, int64_t /*number*/, uint64_t /*id*/) {}
  virtual void onStepEnded(uint64_t /*id*/) {}

  /// For a source that goes on in a forked child, and so must take its locks.
  virtual void beforeFork() {}
  virtual void afterForkInParent() {}

  /// In a forked child, where the parent's recordings are leaked and new ones may be prepared.
  /// The parent's threads are gone and may have held locks.
  virtual void afterForkInChild() {}
};

}  // namespace autoprof
