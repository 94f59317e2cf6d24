// What windows need of anything that runs while they do.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <optional>
#include <string>

#include "format/basics.h"
#include "format/gpu_records.h"
#include "format/memory_records.h"
#include "log/clock.h"
#include "log/sites.h"
#include "options/options.h"

namespace autoprof {

struct Collected {
  GpuRecords gpu;
  std::optional<MemorySnapshot> memory;
  Losses losses;
  std::string waitNote;  ///< news, where the notes of `losses` are warnings
};

/// One window's use of a source, which runs while any of these is alive. They may overlap.
/// It is destroyed on the collector thread, and is never opened if the window ends in its warm-up.
/// Nothing here may call the loader, as the host waits for all of it.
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

/// Never destroyed. Every call is inside a RuntimeScope.
class Source {
 public:
  virtual ~Source() = default;

  /// The one place where a source may call the loader. It comes before the first window with these
  /// options: at start-up or in a call of the API, on any thread and with no lock held.
  virtual void loadLibraries(const Options& /*window*/) {}

  /// As a window's warm-up step begins, or just before `open` if it has none. That may be in a
  /// library's constructor, before `main`. Returns null if the window has no use for this source.
  virtual std::unique_ptr<Recording> prepare(const Options& window) = 0;

  /// As each step begins that a window is open for or may open at. Must be quick.
  virtual void onStep() {}

  /// These hold no lock, and must leave none held.
  virtual void beforeFork() {}
  virtual void afterForkInParent() {}
  /// The parent's recordings are leaked, and new ones may be prepared. The parent's threads are
  /// gone, and may have held locks.
  virtual void afterForkInChild() {}
};

/// The sources that have been connected. One thread at a time adds, and any may read.
class Sources {
 public:
  void add(std::unique_ptr<Source> source) {
    sources_.at(count_) = source.release();
    ++count_;
  }
  Source* const* begin() const { return sources_.data(); }
  Source* const* end() const { return begin() + count_; }

 private:
  std::array<Source*, 16> sources_{};
  std::atomic<size_t> count_{0};
};

/// Hears of every step, in a window or not, on the step's thread. It may take no lock.
class StepObserver {
 public:
  /// After the windows that the step opens are open. An id has 48 bits, and a step that has the id
  /// of an open one ends that.
  virtual void onStepBegun(uint64_t id, const Site& kind, int64_t number) = 0;
  /// Before the windows that the step ends are closed.
  virtual void onStepEnded(uint64_t id) = 0;

 protected:
  ~StepObserver() = default;
};

inline std::atomic<StepObserver*> stepObserver{nullptr};

}  // namespace autoprof
