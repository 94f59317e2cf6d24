#include "sources/cpu/session.h"

#include <unistd.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "log/stack_table.h"
#include "log/threads.h"
#include "support/text.h"
#include "system/process.h"

namespace autoprof::cpu {

bool isOwnThread(std::string_view name) {
  // The threads of a program that is itself named so inherit that name.
  return startsWith(name, "autoprof-") && name != threadName(static_cast<uint32_t>(getpid()));
}

Session::Session(std::unique_ptr<Feed> feed, bool wantsStates, RecordLane& lane)
    : feed_(std::move(feed)), lane_(lane) {
  if (wantsStates) states_.emplace(readyTimeOf);
  code_.refresh();
  // The threads' states and counts are read now, while they are as the feed found them.
  drain();
}

template <class Record>
void Session::append(const Record& record) {
  if (lane_.append(record)) return;
  ++overCap_;
  lastRefusal_ = monotonicNow();
}

double Session::drain(bool cuts) {
  // The rings are read in turn. An event may come before one that a ring has still to show, but
  // not if both are older than the first of those reads.
  const Nanos horizon = monotonicNow();
  const Feed::Status status = feed_->read(events_);
  std::stable_sort(events_.begin(), events_.end(),
                   [](const Event& a, const Event& b) { return a.time < b.time; });
  const auto later = std::partition_point(
      events_.begin(), events_.end(), [&](const Event& event) { return event.time <= horizon; });
  std::vector<Event> due(std::make_move_iterator(events_.begin()), std::make_move_iterator(later));
  events_.erase(events_.begin(), later);
  gapSince_ = status.gapSince;
  for (Event& event : due) apply(event);

  if (states_) {
    if (cuts || gapSince_ < horizon) states_->cut(std::min(gapSince_, horizon));
    for (const ThreadIntervalRecord& interval : states_->take()) {
      append(interval);
      if (interval.state != static_cast<uint32_t>(RunState::Running)) continue;
      ++runs_;
      running_ += interval.end - interval.start;
    }
    if (gapSince_ < horizon) findStatesAgain();
  }
  using Cause = CpuLossRecord::Cause;
  // While the log is full, its counts wait, as they would otherwise grow it without end.
  // The count of what a full buffer has lost may come too late for the window.
  dropped_ += std::max<uint64_t>(status.eventsDropped, gapSince_ < horizon);
  seenLate_ += status.threadsSeenLate;
  if (cuts || logHasRoom(Priority::Record)) {
    addLoss(Cause::RingFull, std::exchange(dropped_, 0), horizon);
    addLoss(Cause::ThreadSeenLate, std::exchange(seenLate_, 0), horizon);
    addLoss(Cause::LogFull, std::exchange(overCap_, 0), lastRefusal_);
  }
  if (cuts) addLoss(Cause::ThreadLeftOut, feed_->threadsLeftOut(), horizon);
  return status.fullness;
}

/// After a gap, no thread need be in the state that its last event left it in, or even be alive.
void Session::findStatesAgain() {
  ThreadStates& states = states_.emplace(readyTimeOf);
  for (const uint32_t threadId : liveThreadIds()) {
    if (names_.count(threadId) && !ownThreads_.count(threadId)) {
      states.find(threadId, monotonicNow(), isRunnable(threadId));
    }
  }
}

void Session::addLoss(CpuLossRecord::Cause cause, uint64_t count, Nanos time) {
  const auto clamped = static_cast<uint32_t>(std::min<uint64_t>(count, UINT32_MAX));
  if (count > 0) lane_.append(CpuLossRecord{time, clamped, cause}, Priority::End);
}

void Session::apply(Event& event) {
  const uint32_t threadId = event.threadId;
  switch (event.kind) {
    case Event::Kind::Map:
      code_.add(std::move(*event.mapping));
      unwinder_.reset();
      return;
    case Event::Kind::Found:
      name(threadId, threadName(threadId));
      break;
    case Event::Kind::Start:
      name(threadId, names_.count(event.parentId) ? names_[event.parentId] : "");
      break;
    case Event::Kind::Rename:
      name(threadId, std::move(event.name));
      return;
    default:
      break;
  }
  if (event.kind == Event::Kind::Exit) {
    names_.erase(threadId);
    if (ownThreads_.erase(threadId) > 0) return;
  }
  if (ownThreads_.count(threadId)) return;
  event.kind == Event::Kind::Sample ? addSample(event) : applyToStates(event);
}

void Session::name(uint32_t threadId, std::string name) {
  if (name.empty() || names_[threadId] == name) return;
  rememberThreadName(threadId, name);
  if (isOwnThread(name) && ownThreads_.insert(threadId).second) {
    append(OwnThreadRecord{threadId, 0});
    if (states_) states_->forget(threadId);
  }
  names_[threadId] = std::move(name);
}

void Session::applyToStates(const Event& event) {
  if (!states_ || event.time > gapSince_) return;
  switch (event.kind) {
    case Event::Kind::Found:
      states_->find(event.threadId, event.time, isRunnable(event.threadId));
      break;
    case Event::Kind::Start:
      states_->start(event.threadId, event.time);
      break;
    case Event::Kind::SwitchIn:
      states_->switchIn(event.threadId, event.time);
      break;
    case Event::Kind::Preemption:
      states_->switchOut(event.threadId, event.time, RunState::Ready);
      break;
    case Event::Kind::Block:
      states_->switchOut(event.threadId, event.time, RunState::Blocked);
      break;
    case Event::Kind::Exit:
      states_->exit(event.threadId, event.time);
      break;
    default:
      break;
  }
}

void Session::addSample(const Event& event) {
  constexpr Nanos kOldestMappings = 200'000'000;
  const bool mayBeStale = !code_.contains(event.address) ||
                          (!feed_->reportsMappings() && event.time - codeReadAt_ > kOldestMappings);
  if (mayBeStale && event.time > codeReadAt_) {
    codeReadAt_ = monotonicNow();
    code_.refresh();
  }
  const SampleRecord sample{event.time,
                            code_.encode(event.address + 1),
                            event.stack ? callersOf(*event.stack) : 0,
                            event.threadId,
                            static_cast<uint32_t>(std::min<Nanos>(event.weight, UINT32_MAX)),
                            event.inKernel};
  append(sample);
}

StackId Session::callersOf(const StackCopy& stack) {
  startStackTable(nativeStacks);
  StackUnwinder& unwinder = unwinder_ ? *unwinder_ : unwinder_.emplace();
  std::vector<uint64_t> callers = unwinder.callersIn(stack);
  // Where it has no table, libdw guesses, and a wrong guess mostly leaves the code.
  const auto isNoCode = [&](uint64_t address) { return !code_.contains(address - 1); };
  callers.erase(std::find_if(callers.begin(), callers.end(), isNoCode), callers.end());
  StackId id = 0;
  for (auto caller = callers.rbegin(); caller != callers.rend(); ++caller) {
    id = nativeStacks.load()->extend(id, code_.encode(*caller));
  }
  return id;
}

}  // namespace autoprof::cpu
