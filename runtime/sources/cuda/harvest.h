// What each window gathers while CUPTI runs.
#pragma once

#include <atomic>
#include <deque>
#include <limits>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "options/options.h"
#include "sources/cuda/clock_map.h"
#include "sources/cuda/decoder.h"
#include "sources/cuda/native_stacks.h"

namespace autoprof::cuda {

/// A driver call that gave a device work, as its callbacks showed it. Records can vanish without a
/// word from CUPTI, so launches are counted apart from them.
struct Launch {
  const Function* function = nullptr;
  const NativeStack* stack = nullptr;
  Ticks start = 0;
  Ticks end = 0;
  uint32_t correlation = 0;
  uint32_t threadId = 0;
};

struct Harvest {
  struct Delivery {
    Ticks time;
    std::shared_ptr<const Batch> batch;
  };

  std::deque<Delivery> deliveries;
  std::deque<Launch> launches;  ///< the warm-up's too, so that its work can be told apart
  size_t earlierLaunches = 0;   ///< at their front, from before the start
  std::deque<ClockPair> clockPairs;
  Losses losses;
  Ticks lastLoss = 0;
  std::string waitNote;

  size_t bytesLeft = 0;
  bool isFull = false;
  bool wantsStacks = false;
  bool opened = false;
  Ticks closedAt = std::numeric_limits<Ticks>::max();

  void lose(const std::string& cause, uint64_t count = 1) {
    if (count > 0) lastLoss = now();
    losses.add(cause, count);
  }
  bool isOpen() const { return opened && closedAt == std::numeric_limits<Ticks>::max(); }
};

/// Hands all that CUPTI reports to every live window. Any thread may call.
class Harvests {
 public:
  using Handle = std::list<Harvest>::iterator;

  Handle add(const Options& window);
  Handle copy(Handle harvest);
  void forgetBefore(Handle harvest, Ticks start);
  void open(Handle harvest);
  void close(Handle harvest);
  Harvest take(Handle harvest);

  bool wantStacks() const { return stackUsers_.load(std::memory_order_relaxed) > 0; }

  /// `endLaunch` takes nothing if the call failed or was captured into a graph.
  void beginLaunch(const Launch& launch);
  void endLaunch(uint32_t threadId, std::optional<Ticks> end);
  bool hasLaunchInProgress(Ticks begunBefore) const;

  void addBatch(Batch batch);
  void addClockPair(ClockPair pair);
  void addLoss(const std::string& cause, uint64_t count);
  void addNote(const std::string& note);
  /// For the windows that have closed, and at exit for all. Each keeps its first.
  void noteWait(const std::string& note, bool atExit);

 private:
  std::vector<Launch>::iterator findInProgress(uint32_t threadId);

  mutable std::mutex mutex_;
  std::list<Harvest> harvests_;
  std::vector<Launch> inProgress_;
  std::atomic<int> stackUsers_{0};
};

}  // namespace autoprof::cuda
