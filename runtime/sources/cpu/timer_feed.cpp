#include "sources/cpu/timer_feed.h"

#include <ucontext.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <iterator>
#include <set>
#include <stdexcept>

#include "support/errno_guard.h"
#include "system/process.h"

namespace autoprof::cpu {
namespace {

constexpr int kSignal = SIGURG;

/// Handlers on all threads fill these, and the reader empties them.
struct Slot {
  enum State : uint32_t { Empty, Claimed, Full };
  std::atomic<State> state;
  uint32_t threadId;
  uint32_t periods;
  Nanos time;
  uint64_t address;
};
std::array<Slot, 4096> slots;
std::atomic<uint32_t> nextSlot{0};
std::atomic<uint64_t> samplesDropped{0};

uint64_t programCounterOf(const ucontext_t& context) {
#if defined(__aarch64__)
  return context.uc_mcontext.pc;
#else
  return static_cast<uint64_t>(context.uc_mcontext.gregs[REG_RIP]);
#endif
}

void onSignal(int /*signal*/, siginfo_t* info, void* context) {
  if (info->si_code != SI_TIMER) return;
  const ErrnoGuard errnoGuard;
  Slot& slot = slots[nextSlot++ % slots.size()];
  Slot::State empty = Slot::Empty;
  if (!slot.state.compare_exchange_strong(empty, Slot::Claimed)) {
    ++samplesDropped;
    return;
  }
  slot.threadId = static_cast<uint32_t>(info->si_value.sival_int);
  // The kernel looks at CPU timers only at its own ticks, so one signal may stand for several.
  slot.periods = 1 + static_cast<uint32_t>(std::max(info->si_overrun, 0));
  slot.time = monotonicNow();
  slot.address = programCounterOf(*static_cast<const ucontext_t*>(context));
  slot.state = Slot::Full;
}

struct sigaction currentAction() {
  struct sigaction action{};
  sigaction(kSignal, nullptr, &action);
  return action;
}

/// As pthread_getcpuclockid, which needs a pthread_t.
clockid_t cpuClockOf(uint32_t threadId) {
  constexpr uint32_t kThreadSchedulerClock = 6;
  return static_cast<clockid_t>(~threadId << 3U | kThreadSchedulerClock);
}

}  // namespace

TimerFeed::TimerFeed(Nanos period) : period_(period) {
  struct sigaction action = currentAction();
  // A forked child may have the handler already.
  if (action.sa_handler != SIG_DFL && action.sa_sigaction != onSignal) {
    throw std::runtime_error("the program uses SIGURG itself");
  }
  for (Slot& slot : slots) slot.state = Slot::Empty;
  action.sa_sigaction = onSignal;
  action.sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK;
  sigfillset(&action.sa_mask);
  sigaction(kSignal, &action, nullptr);
  followThreads();
}

TimerFeed::~TimerFeed() {
  for (const auto& [threadId, timer] : timers_) {
    if (timer) timer_delete(*timer);
  }
  if (currentAction().sa_sigaction == onSignal) std::signal(kSignal, SIG_DFL);
}

std::optional<timer_t> TimerFeed::startTimer(uint32_t threadId) {
  sigevent target{};
  target.sigev_notify = SIGEV_THREAD_ID;
  target.sigev_signo = kSignal;
  target.sigev_value.sival_int = target._sigev_un._tid = static_cast<int>(threadId);
  timer_t timer{};
  if (timer_create(cpuClockOf(threadId), &target, &timer) != 0) {
    // That is the answer for a thread that has ended.
    threadsLeftOut_ += errno != EINVAL;
    return std::nullopt;
  }
  const timespec period{period_ / 1'000'000'000, period_ % 1'000'000'000};
  const itimerspec schedule{period, period};
  timer_settime(timer, 0, &schedule, nullptr);
  return timer;
}

uint64_t TimerFeed::followThreads() {
  // The program has taken the signal over, and must get no more of ours.
  if (currentAction().sa_sigaction != onSignal) {
    for (auto& [threadId, timer] : timers_) {
      threadsLeftOut_ += timer.has_value();
      if (timer) timer_delete(*timer);
      timer.reset();
    }
    return 0;
  }
  std::vector<uint32_t> live = liveThreadIds();
  if (live.empty()) return 0;
  std::sort(live.begin(), live.end());
  const auto note = [&](Event::Kind kind, uint32_t threadId) {
    changes_.push_back({kind, false, threadId, 0, monotonicNow()});
  };
  for (auto timer = timers_.begin(); timer != timers_.end();) {
    if (std::binary_search(live.begin(), live.end(), timer->first)) {
      ++timer;
      continue;
    }
    if (timer->second) timer_delete(*timer->second);
    note(Event::Kind::Exit, timer->first);
    timer = timers_.erase(timer);
  }
  uint64_t added = 0;
  for (const uint32_t threadId : live) {
    const auto [timer, isNew] = timers_.try_emplace(threadId);
    if (!isNew || isOwnThread(threadName(threadId))) continue;
    timer->second = startTimer(threadId);
    note(Event::Kind::Found, threadId);
    ++added;
  }
  return added;
}

Feed::Status TimerFeed::read(std::vector<Event>& events) {
  Status status;
  size_t count = 0;
  std::set<uint32_t> sampled;
  for (Slot& slot : slots) {
    if (slot.state != Slot::Full) continue;
    events.push_back({Event::Kind::Sample, false, slot.threadId, 0, slot.time,
                      slot.periods * period_, slot.address});
    sampled.insert(slot.threadId);
    slot.state = Slot::Empty;
    ++count;
  }
  // A thread mostly names itself only after it has been found.
  for (const uint32_t threadId : sampled) {
    events.emplace_back(Event{Event::Kind::Rename, false, threadId}).name = threadName(threadId);
  }
  status.fullness = static_cast<double>(count) / slots.size();
  status.eventsDropped = samplesDropped.exchange(0);
  status.threadsSeenLate = followThreads();
  std::move(changes_.begin(), changes_.end(), std::back_inserter(events));
  changes_.clear();
  return status;
}

}  // namespace autoprof::cpu
