#include "host/profile_steps.h"

#include <cstring>
#include <optional>
#include <utility>

#include "host/profiler.h"
#include "host/steps.h"
#include "log/event_writer.h"
#include "log/threads.h"

namespace autoprof {
namespace {

/// The log's entry for a step's begin.
class StepEntry {
 public:
  StepEntry() = default;

  /// The lane's last entry, if that is this step's.
  StepEntry(const Lane& lane, const StepKind& kind) {
    if (kind.looseTicket.writerHandle == 0 || !Profiler::get().writesFiles()) return;
    Word* at = lane.cursor.load(std::memory_order_relaxed) - wordsWithBody(kind.name().size());
    Body body{};
    std::memcpy(&body, at + 1, sizeof body);
    if (tagOf(*at) != Tag::LooseStep || body.extra != static_cast<uint32_t>(kind.looseTicket.id)) {
      return;
    }
    at_ = at;
    head_ = *at;
  }

  /// Turns it into the end of a step that never began, which every reader passes over. The log's
  /// memory stays mapped, and a chunk that has been reused no longer has this word.
  void erase() {
    if (!at_) return;
    const Word end = packHead(Tag::StepEnd, 0, offsetOf(head_));
    __atomic_compare_exchange_n(at_, &head_, end, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  }

 private:
  Word* at_ = nullptr;
  Word head_ = 0;
};

struct ProfileStep {
  StepKind* kind;
  int64_t number;
  StepId id;
  StepEntry entry;
  /// Such a step has left its number to the next, so that the kind's next step takes the lock.
  bool isTentative;
};

/// It needs the windows' lock.
std::optional<ProfileStep> openStep;

void remember(const Lane& lane, StepKind& kind, bool isTentative) {
  openStep = {&kind, kind.counter.state().last, kind.looseTicket.id, {lane, kind}, isTentative};
}

void withdraw(WindowManager& windows, ProfileStep step) {
  StepKind& kind = *step.kind;
  // Other code has ended it, so it was a step.
  if (kind.looseTicket.id != step.id) return;
  const StepTicket ticket = std::exchange(kind.looseTicket, {});
  step.entry.erase();
  if (Lane* lane = ticket.writerHandle != 0 ? recordingLane() : nullptr) {
    eventWriter().endStep(*lane, ticket.writerHandle);
  }
  windows.withdrawStep(kind, step.number);
  if (ticket.id != 0) windows.endStep(ticket.id);
}

}  // namespace

void beginFirstProfileStep(Lane& lane) {
  nextStep(lane, {kDefaultKind});
  const LockedWindows windows = Profiler::get().lockWindows();
  StepKind* kind = stepKindNamed(kDefaultKind);
  // Steps may be paused, or another thread's may have come first.
  if (!kind || kind->counter.state().seen != 1) return;
  remember(lane, *kind, true);
  kind->counter.exchange({});
  kind->counter.looseThread = 0;
}

void nextProfileStep(Lane& lane) {
  StepKind* kind = stepKindNamed(kDefaultKind);
  if (!kind) return;
  LockedWindows windows = Profiler::get().lockWindows();
  openStep.reset();
  // The first step counts even if a step of another kind inside it had it withdrawn.
  const StepCounter::State state = kind->counter.state();
  if (state.seen == 0 && !state.next) kind->counter.take(windows->settings().options.firstStep);
  const uint64_t seen = kind->counter.state().seen;
  windows.unlock();
  nextStep(lane, {kDefaultKind});
  windows.lock();
  if (kind->counter.state().seen > seen) remember(lane, *kind, false);
}

void withdrawTentativeStep(WindowManager& windows) {
  if (openStep && openStep->isTentative) withdraw(windows, *std::exchange(openStep, std::nullopt));
}

void withdrawLastProfileStep(WindowManager& windows, bool hasFailed) {
  const std::optional<ProfileStep> last = std::exchange(openStep, std::nullopt);
  if (!last || hasFailed) return;
  StepCounter& counter = last->kind->counter;
  StepCounter::State state = counter.state();
  if (!last->isTentative) {
    if (state.last != last->number) return;
    state.next = state.last--;
    --state.seen;
    counter.exchange(state);
  }
  withdraw(windows, *last);
}

}  // namespace autoprof
