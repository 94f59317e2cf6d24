#include "capture/steps.h"

#include <algorithm>
#include <utility>

#include "record/forwarder.h"
#include "record/switches.h"
#include "support/format.h"
#include "support/text.h"

namespace autoprof {
namespace {

// Keeps the schedules' sums far from overflow, whatever number a caller gives.
constexpr int64_t kLargestNumber = int64_t{1} << 61U;

}  // namespace

Steps::Kind& Steps::kindNamed(std::string_view name) {
  auto found = kinds_.find(name);
  if (found == kinds_.end()) {
    found = kinds_.emplace(name, Kind{}).first;
    found->second.name = name;
  }
  return found->second;
}

void Steps::moveCounter(Kind& kind, int64_t next) {
  if (kind.seen > 0 && next <= kind.lastNumber) coordinator_.counterWentBack(kind.name);
  kind.next = std::clamp(next, -kLargestNumber, kLargestNumber);
}

int64_t Steps::count(Kind& kind) const {
  kind.lastNumber = kind.next.value_or(firstNumber_);
  kind.next = kind.lastNumber + 1;
  kind.lastBegin = readSystemClock();
  if (kind.seen++ == 0) kind.firstNumber = kind.lastNumber;
  return kind.lastNumber;
}

void Steps::beforeNextStep(std::function<void()> action) {
  beforeNextStep_ = std::move(action);
  hasActionBeforeStep_ = true;
}

StepId Steps::begin(Lane& lane, const Step& step) {
  if (hasActionBeforeStep_ && hasActionBeforeStep_.exchange(false)) beforeNextStep_();
  coordinator_.lookForLibraries();
  std::unique_lock lock(mutex_);
  Kind& kind = kindNamed(step.kind);
  // Only start/end ranges of NVTX, which are loose, may overlap on one thread.
  const auto isAround = [&](const OpenStep& open) {
    return open.kind == &kind && open.threadId == lane.threadId && !(open.isLoose && step.isLoose);
  };
  if (pauseDepth_ > 0 || std::any_of(openSteps_.begin(), openSteps_.end(), isAround)) return 0;
  if (step.number) moveCounter(kind, *step.number);
  const int64_t number = count(kind);
  const StepPosition position{kind.name, number, kind.firstNumber};
  OpenStep open{++lastId_, &kind, lane.threadId, step.isLoose, number, kind.lastBegin};

  // Otherwise the lock is kept, so that the steps of several threads arrive in order.
  if (coordinator_.callsUser()) lock.unlock();
  const bool inWindow = coordinator_.beginStep(position, open.id);
  if (!lock) lock.lock();

  if (forwarder ? isOn(Switch::Ranges) : inWindow) record(lane, step, number, open);
  openSteps_.push_back(open);
  return open.id;
}

void Steps::record(Lane& lane, const Step& step, int64_t number, OpenStep& open) {
  if (!forwarder) {
    const Site& site = step.site ? *step.site : siteNamed(step.kind);
    open.isRecorded = lane.append(
        {step.isLoose ? Tag::LooseStep : Tag::ScopedStep, site.id, static_cast<uint64_t>(number),
         static_cast<uint32_t>(open.id), step.kind, step.shapes},
        Priority::Step);
    return;
  }
  const Forwarder::Message message{&siteNamed(step.kind), {}, number};
  if (step.isLoose) {
    open.forwarded = forwarder->start(message);
  } else {
    forwarder->push(message);
  }
  open.isRecorded = true;
}

void Steps::end(Lane& lane, StepId id) {
  coordinator_.lookForLibraries();
  const std::lock_guard lock(mutex_);
  const auto open = std::find_if(openSteps_.begin(), openSteps_.end(),
                                 [&](const OpenStep& step) { return step.id == id; });
  if (open == openSteps_.end()) return;
  if (open->isRecorded && !forwarder) {
    lane.append({Tag::StepEnd, 0, 0, static_cast<uint32_t>(id)}, Priority::End);
  } else if (open->isRecorded && open->isLoose) {
    forwarder->end(open->forwarded);
  } else if (open->isRecorded) {
    forwarder->pop();
  }
  openSteps_.erase(open);
  coordinator_.endStep(id);
}

void Steps::next(Lane& lane, const Step& step) {
  finish(lane, step.kind);
  const StepId begun = begin(lane, step);
  std::unique_lock lock(mutex_);
  // Another thread's call may have slipped in between.
  const StepId displaced = std::exchange(kindNamed(step.kind).openLooseStep, begun);
  lock.unlock();
  if (displaced != 0) end(lane, displaced);
}

void Steps::finish(Lane& lane, std::string_view kind) {
  std::unique_lock lock(mutex_);
  const StepId open = std::exchange(kindNamed(kind).openLooseStep, 0);
  lock.unlock();
  if (open != 0) end(lane, open);
}

bool Steps::anySeen(std::string_view kind) {
  const std::lock_guard lock(mutex_);
  return kindNamed(kind).seen > 0;
}

void Steps::setFirstNumber(int64_t number) {
  const std::lock_guard lock(mutex_);
  firstNumber_ = number;
}

void Steps::setCounter(std::string_view kind, int64_t next) {
  const std::lock_guard lock(mutex_);
  moveCounter(kindNamed(kind), next);
}

int64_t Steps::counter(std::string_view kind) {
  const std::lock_guard lock(mutex_);
  return kindNamed(kind).next.value_or(firstNumber_);
}

void Steps::pause() {
  const std::lock_guard lock(mutex_);
  ++pauseDepth_;
}

void Steps::resume() {
  const std::lock_guard lock(mutex_);
  pauseDepth_ = std::max(pauseDepth_ - 1, 0);
}

std::vector<control::KindStatus> Steps::status() {
  const std::lock_guard lock(mutex_);
  const auto millisecondsSince = [now = readSystemClock()](Ticks time) {
    return static_cast<int64_t>(now - time) / 1'000'000;
  };
  std::vector<control::KindStatus> all;
  for (const auto& [name, kind] : kinds_) {
    if (kind.seen == 0) continue;
    all.push_back({name,
                   kind.next.value_or(firstNumber_),
                   static_cast<int64_t>(kind.seen),
                   millisecondsSince(kind.lastBegin),
                   {},
                   0});
    const auto open =
        std::find_if(openSteps_.begin(), openSteps_.end(),
                     [&kind = kind](const OpenStep& step) { return step.kind == &kind; });
    if (open == openSteps_.end()) continue;
    all.back().openStep = open->number;
    all.back().openForMs = millisecondsSince(open->begin);
  }
  return all;
}

std::string Steps::describe() {
  const std::lock_guard lock(mutex_);
  std::string text;
  for (const auto& [name, kind] : kinds_) {
    if (kind.seen == 0) continue;
    if (!text.empty()) text += " and ";
    text += kind.seen == 1 ? format("1 step of {} ({})", quote(name), kind.lastNumber)
                           : format("{} steps of {} ({}-{})", kind.seen, quote(name),
                                    kind.firstNumber, kind.lastNumber);
  }
  return text;
}

}  // namespace autoprof
