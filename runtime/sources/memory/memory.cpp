#include "sources/memory/memory.h"

#include <atomic>
#include <mutex>
#include <optional>

#include "log/loss_counts.h"
#include "log/scope.h"
#include "log/switches.h"
#include "log/unwinder.h"
#include "sources/memory/bookkeeper.h"
#include "sources/memory/bypass.h"
#include "sources/memory/failures.h"
#include "sources/memory/heap.h"
#include "support/log.h"
#include "system/abandon.h"

namespace autoprof {
namespace memory {
namespace {

std::atomic<bool> deviceMemoryIsTracked{false};
std::atomic<const char*> olderBlocksNote{nullptr};
thread_local bool hasFailed = false;

class Tracker final : public Source, private StepObserver {
 public:
  explicit Tracker(SourceHost& host) : failures(bookkeeper, host) {}

  /// Tracks from now on, so that windows know the blocks that are older than they are.
  void configure(const Options& process) override {
    // The new lease comes first, so that the ledger is kept.
    auto lease = process.activities.anyMemory() ? std::make_unique<Lease>(*this, process) : nullptr;
    always_ = std::move(lease);
    // Not right after a fork, as most children only go on to exec.
    if (!std::exchange(goesOnFromParent_, false) && always_) bookkeeper.ensureThread();
  }

  std::unique_ptr<Recording> prepare(const Options& window) override {
    if (!window.activities.anyMemory()) return nullptr;
    if (window.isForFlightRecorder) return std::make_unique<HistoryRecording>(bookkeeper);
    return std::make_unique<WindowRecording>(*this, window);
  }

  void loadLibraries(const Options& window) override {
    if (window.activities.anyMemory() && window.nativeStacks) loadUnwinder();
  }

  LossCounts::Count beforeDump() override {
    return {"memory_entries_pending", stepObserver ? bookkeeper.waitUntilCaughtUp() : 0};
  }

  void beforeFork() override { bookkeeper.pauseForFork(); }
  void afterForkInParent() override { bookkeeper.resumeInParent(); }

  /// `configure` comes next.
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
    recordMemory({MemoryOp::BeginStep, kHostSpace, stepKeyOf(kind.id, number), id});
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
        if (isFirst) ledger = Ledger(ledger.history());
        ledger.history().setCapacity(static_cast<size_t>(entries));
      });
      // Sets memory aside before the program can use it all up.
      if (isFirst) tracker_.bookkeeper.catchUp();
      if (options.nativeStacks) {
        wantsNativeStacks = true;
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
      wantsNativeStacks = false;
      stepObserver = nullptr;
      // The rest of the log can then use the room.
      orStandDown([&] {
        tracker_.bookkeeper.atThisMoment([](Ledger& ledger) { ledger.history().setCapacity(0); });
      });
    }

    std::optional<std::string> heapProblem;

   private:
    Tracker& tracker_;
    Demand rangesAsStacks_{Switch::Ranges};
  };

  /// The flight recorder takes the history that is in the log, and no state.
  class HistoryRecording final : public Recording {
   public:
    explicit HistoryRecording(Bookkeeper& bookkeeper) : bookkeeper_(bookkeeper) {}

    void collect(const TimeBase& /*window*/, Collected& out) override {
      bookkeeper_.catchUp();
      if (const char* note = noteOnOlderBlocks()) out.news.emplace_back(note);
    }

   private:
    Bookkeeper& bookkeeper_;
    Bookkeeper::Watch watch_{bookkeeper_};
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
          [id = period_, state = state_](Ledger& ledger) { *state = ledger.closePeriod(id); });
    }

    void collect(const TimeBase& /*window*/, Collected& out) override {
      tracker_.bookkeeper.catchUp();
      out.state.add(std::move(state_->records));
      out.losses.add(state_->losses);
      if (const char* note = noteOnOlderBlocks()) out.news.emplace_back(note);
      if (lease_.heapProblem) {
        out.losses.notes.push_back(*lease_.heapProblem);
      } else if (tracksHeap_) {
        lookForBypasses();
        for (std::string& note : describeBypasses()) out.losses.notes.push_back(std::move(note));
      }
    }

   private:
    Tracker& tracker_;
    Lease lease_;
    bool tracksHeap_;
    Ledger::PeriodId period_ = 0;
    std::shared_ptr<State> state_ = std::make_shared<State>();
    Bookkeeper::Watch watch_{tracker_.bookkeeper};
  };

  Mutex mutex_;
  int leases_ = 0;
  bool goesOnFromParent_ = false;  ///< so that the next lease keeps the ledger
  Ledger::PeriodId lastPeriod_ = 0;
  std::unique_ptr<Lease> always_;
};

Tracker* tracker = nullptr;

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage): the generated list of sources declares it.
std::unique_ptr<Source> makeSource(const Options& window, SourceHost& host) {
  if (!window.activities.anyMemory()) return nullptr;
  auto source = std::make_unique<Tracker>(host);
  tracker = source.get();
  startMemoryQueues([] { tracker->bookkeeper.catchUp(); });
  return source;
}

}  // namespace memory

bool tracksDeviceMemory() {
  return memory::deviceMemoryIsTracked.load(std::memory_order_acquire);
}

void setNoteOnOlderBlocks(const char* note) {
  memory::olderBlocksNote = note;
}

const char* noteOnOlderBlocks() {
  return tracksDeviceMemory() ? memory::olderBlocksNote.load() : nullptr;
}

void reportFailedAllocation(Space space, uint64_t size, int64_t deviceFree) {
  memory::hasFailed = true;
  if (mayRecord()) memory::tracker->failures.report(space, size, deviceFree);
}

bool takeFailureOfThisThread() {
  return std::exchange(memory::hasFailed, false);
}

}  // namespace autoprof
