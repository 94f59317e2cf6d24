#include "sources/memory/memory.h"

#include <atomic>
#include <mutex>
#include <optional>

#include "log/scope.h"
#include "log/switches.h"
#include "log/unwinder.h"
#include "sources/memory/bookkeeper.h"
#include "sources/memory/bypass.h"
#include "sources/memory/failures.h"
#include "sources/memory/heap.h"
#include "sources/memory/naming.h"
#include "support/log.h"
#include "system/abandon.h"

namespace autoprof {
namespace memory {
namespace {

std::atomic<bool> deviceMemoryIsTracked{false};

bool wantsMemory(const Options& options) {
  return options.activities.mem || options.activities.heap;
}

class Tracker final : public MemorySource, private StepObserver {
 public:
  explicit Tracker(FailureHandler onFailure) : failures(bookkeeper, std::move(onFailure)) {}

  void trackAlways(const Options& process) override {
    // The new lease comes first, so that the ledger is kept.
    auto lease = wantsMemory(process) ? std::make_unique<Lease>(*this, process) : nullptr;
    always_ = std::move(lease);
    // Not right after a fork, as most children only go on to exec.
    if (!std::exchange(goesOnFromParent_, false) && always_) bookkeeper.ensureThread();
  }

  std::unique_ptr<Recording> prepare(const Options& window) override {
    if (!wantsMemory(window)) return nullptr;
    return std::make_unique<WindowRecording>(*this, window);
  }

  void loadLibraries(const Options& window) override {
    if (wantsMemory(window) && window.nativeStacks) loadUnwinder();
  }

  void beforeFork() override { bookkeeper.pauseForFork(); }
  void afterForkInParent() override { bookkeeper.resumeInParent(); }

  /// `trackAlways` comes next.
  void afterForkInChild() override {
    mutex_.resetInChild();
    resetQueuesInChild();
    resetBypassesInChild();
    failures.recoverInChild();
    bookkeeper.resumeInChild();
    goesOnFromParent_ = always_ != nullptr;
    // The leases of the parent's windows are never given back, so tracking goes on for them too.
    leases_ -= goesOnFromParent_;
    abandon(always_.release());
  }

  Bookkeeper bookkeeper;
  Failures failures;

 private:
  void onStepBegun(uint64_t id, const Site& kind, int64_t number) override {
    recordMemory({MemoryOp::BeginStep, kHostSpace, stepKeyOf(kind, number), id});
    bookkeeper.ensureThread();
  }

  void onStepEnded(uint64_t id) override { recordMemory({MemoryOp::EndStep, kHostSpace, 0, id}); }

  /// Keeps tracking on. What any lease asked for stays on until the last is gone, as blocks would
  /// otherwise miss their frees.
  class Lease {
   public:
    Lease(Tracker& tracker, const Options& options) : tracker_(tracker) {
      const std::lock_guard lock(tracker_.mutex_);
      const bool isFirst = tracker_.leases_ == 0 && !tracker_.goesOnFromParent_;
      tracker_.bookkeeper.atThisMoment([isFirst, entries = options.memEntries](Ledger& ledger) {
        if (isFirst) ledger = Ledger();
        ledger.setHistoryCapacity(static_cast<size_t>(entries));
      });
      // Sets memory aside before the program can use it all up.
      if (isFirst) tracker_.bookkeeper.catchUp();
      if (options.nativeStacks) {
        setNativeStacks(true);
        tracker_.failures.expectNativeStacks();
      }
      if (options.activities.mem) deviceMemoryIsTracked = true;
      if (options.activities.heap) heapProblem = connectHeap();
      if (heapProblem) sayOnce(*heapProblem);
      stepObserver = &tracker_;
      ++tracker_.leases_;
    }
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease() {
      const std::lock_guard lock(tracker_.mutex_);
      if (--tracker_.leases_ > 0) return;
      disconnectHeap();
      deviceMemoryIsTracked = false;
      setNativeStacks(false);
      stepObserver = nullptr;
    }

    std::optional<std::string> heapProblem;

   private:
    Tracker& tracker_;
    Demand rangesAsStacks_{Switch::Ranges};
  };

  class WindowRecording final : public Recording {
   public:
    WindowRecording(Tracker& tracker, const Options& window)
        : tracker_(tracker), lease_(tracker, window), tracksHeap_(window.activities.heap) {
      tracker_.bookkeeper.ensureThread();
    }

    void open() override {
      renewNameAllowance();
      period_ = ++tracker_.lastPeriod_;
      tracker_.bookkeeper.atThisMoment([id = period_](Ledger& ledger) { ledger.openPeriod(id); });
    }

    void close() override {
      tracker_.bookkeeper.atThisMoment(
          [id = period_, raw = raw_](Ledger& ledger) { *raw = ledger.closePeriod(id); });
    }

    void collect(const TimeBase& window, Collected& out) override {
      tracker_.bookkeeper.catchUp();
      out.memory = std::move(raw_->snapshot);
      for (const auto& [cause, count] : raw_->losses.counts) out.losses.add(cause, count);
      if (lease_.heapProblem) {
        out.losses.notes.push_back(*lease_.heapProblem);
      } else if (tracksHeap_) {
        lookForBypasses();
        for (std::string& note : describeBypasses()) out.losses.notes.push_back(std::move(note));
      }
      finishSnapshot(*out.memory, window);
    }

   private:
    Tracker& tracker_;
    Lease lease_;
    bool tracksHeap_;
    Ledger::PeriodId period_ = 0;
    std::shared_ptr<RawSnapshot> raw_ = std::make_shared<RawSnapshot>();
  };

  Mutex mutex_;
  int leases_ = 0;
  bool goesOnFromParent_ = false;  ///< so that the next lease keeps the ledger
  Ledger::PeriodId lastPeriod_ = 0;
  std::unique_ptr<Lease> always_;
};

Tracker* tracker = nullptr;

}  // namespace
}  // namespace memory

std::unique_ptr<MemorySource> makeMemorySource(FailureHandler onFailure) {
  auto source = std::make_unique<memory::Tracker>(std::move(onFailure));
  memory::tracker = source.get();
  startMemoryQueues([] { memory::tracker->bookkeeper.catchUp(); });
  return source;
}

bool tracksDeviceMemory() {
  return memory::deviceMemoryIsTracked.load(std::memory_order_acquire);
}

void reportFailedAllocation(Space space, uint64_t size, int64_t deviceFree) {
  if (mayRecord()) memory::tracker->failures.report(space, size, deviceFree);
}

}  // namespace autoprof
