#include "sources/cpu/thread_states.h"

#include <algorithm>
#include <utility>

namespace autoprof::cpu {

void ThreadStates::find(uint32_t threadId, Nanos time, bool isRunnable) {
  threads_[threadId] = {isRunnable ? RunState::Running : RunState::Blocked, time, true,
                        readyTimeOf_(threadId).value_or(0)};
}

void ThreadStates::start(uint32_t threadId, Nanos time) {
  threads_.try_emplace(threadId, Thread{RunState::Ready, time});
}

void ThreadStates::end(uint32_t threadId, Thread& thread, Nanos time) {
  if (time <= thread.since) return;
  ended_.push_back({thread.since, time, threadId, static_cast<uint32_t>(thread.state)});
  if (thread.state == RunState::Ready) thread.readyExplained += time - thread.since;
  thread.since = time;
}

// A switch that does not fit the state shows that others were lost. The time before it is unknown.

void ThreadStates::switchIn(uint32_t threadId, Nanos time) {
  const auto [known, isNew] = threads_.try_emplace(threadId);
  Thread& thread = known->second;
  if (isNew) thread.readyExplained = readyTimeOf_(threadId).value_or(0);
  if (thread.isGuess && thread.state == RunState::Running) thread.state = RunState::Ready;
  if (!isNew && thread.state != RunState::Running && time > thread.since) {
    if (thread.state == RunState::Blocked) thread.wakeUps.push_back(ended_.size());
    end(threadId, thread, time);
  }
  thread.state = RunState::Running;
  thread.since = std::max(thread.since, time);
  thread.isGuess = false;
}

void ThreadStates::switchOut(uint32_t threadId, Nanos time, RunState next) {
  const auto known = threads_.find(threadId);
  if (known == threads_.end()) return;
  Thread& thread = known->second;
  if (thread.isGuess) thread.state = RunState::Running;
  if (thread.state == RunState::Running) end(threadId, thread, time);
  thread.state = next;
  thread.since = std::max(thread.since, time);
  thread.isGuess = false;
}

void ThreadStates::exit(uint32_t threadId, Nanos time) {
  switchOut(threadId, time, RunState::Blocked);
  threads_.erase(threadId);
}

void ThreadStates::cut(Nanos time) {
  for (auto& [threadId, thread] : threads_) end(threadId, thread, time);
}

void ThreadStates::chargeWakeUps(uint32_t threadId, Thread& thread) {
  // Even on an idle core a thread takes a few microseconds to wake. That adds up until it is worth
  // an interval.
  constexpr Nanos kLeastWait = 20'000;
  std::vector<size_t> wakeUps = std::exchange(thread.wakeUps, {});
  Nanos left = readyTimeOf_(threadId).value_or(0) - thread.readyExplained;
  const auto lengthOf = [&](size_t index) { return ended_[index].end - ended_[index].start; };
  // Each gets an equal share, and the longer ones take what does not fit into the shorter.
  std::sort(wakeUps.begin(), wakeUps.end(),
            [&](size_t a, size_t b) { return lengthOf(a) < lengthOf(b); });
  for (size_t place = 0; place < wakeUps.size(); ++place) {
    const Nanos share = left / static_cast<Nanos>(wakeUps.size() - place);
    const Nanos wait = std::min(share, lengthOf(wakeUps[place]));
    if (wait < kLeastWait) continue;
    const Nanos end = ended_[wakeUps[place]].end;
    ended_[wakeUps[place]].end -= wait;
    ended_.push_back({end - wait, end, threadId, static_cast<uint32_t>(RunState::Ready)});
    thread.readyExplained += wait;
    left -= wait;
  }
}

std::vector<ThreadIntervalRecord> ThreadStates::take() {
  for (auto& [threadId, thread] : threads_) {
    if (!thread.wakeUps.empty()) chargeWakeUps(threadId, thread);
  }
  return std::exchange(ended_, {});
}

}  // namespace autoprof::cpu
