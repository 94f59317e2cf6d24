#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <unordered_map>
#include <vector>

#include "format/cpu_records.h"

namespace autoprof::cpu {

/// Turns context switches, given in time order, into intervals.
///
/// Without privileges the kernel does not say when a blocked thread is woken, only when it runs
/// again. It does count each thread's whole wait for a core. What preemptions leave of that count
/// is given to the ends of the blocked intervals.
class ThreadStates {
 public:
  /// All that a thread has waited for a core so far, if that can be read.
  using ReadyTimeOf = std::function<std::optional<Nanos>(uint32_t threadId)>;

  explicit ThreadStates(ReadyTimeOf readyTimeOf) : readyTimeOf_(std::move(readyTimeOf)) {}

  /// For a thread that was there already.
  void find(uint32_t threadId, Nanos time, bool isRunnable);
  void start(uint32_t threadId, Nanos time);
  void switchIn(uint32_t threadId, Nanos time);
  void switchOut(uint32_t threadId, Nanos time, RunState next);
  void exit(uint32_t threadId, Nanos time);
  void forget(uint32_t threadId) { threads_.erase(threadId); }
  /// Ends each thread's interval, and begins the next in the same state.
  void cut(Nanos time);

  /// The intervals that have ended since the last call.
  std::vector<ThreadIntervalRecord> take();

 private:
  struct Thread {
    RunState state = RunState::Ready;
    Nanos since = 0;
    /// No switch has shown the state yet. A runnable thread is taken to be running.
    bool isGuess = false;
    /// The part of the kernel's count that intervals account for.
    Nanos readyExplained = 0;
    /// The blocked intervals in `ended_` after which it ran.
    std::vector<size_t> wakeUps{};
  };

  void end(uint32_t threadId, Thread& thread, Nanos time);
  void chargeWakeUps(uint32_t threadId, Thread& thread);

  ReadyTimeOf readyTimeOf_;
  std::unordered_map<uint32_t, Thread> threads_;
  std::vector<ThreadIntervalRecord> ended_;
};

}  // namespace autoprof::cpu
