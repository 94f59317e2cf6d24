#include "sources/cuda/harvest.h"

#include <algorithm>

namespace autoprof::cuda {
namespace {

/// Far more than a device can have queued when a window opens.
constexpr size_t kMostWarmUpLaunches = 1U << 16U;

size_t bytesOf(const Batch& batch) {
  return sizeof(Batch) + batch.calls.size() * sizeof(ApiCall) +
         batch.work.size() * sizeof(GpuWork) + batch.overheads.size() * sizeof(TracingOverhead) +
         batch.unfinished.size() * sizeof(uint32_t);
}

/// Once something does not fit, nothing does, so a launch that is refused has no work either.
bool reserve(Harvest& harvest, size_t bytes) {
  harvest.isFull |= bytes > harvest.bytesLeft;
  if (!harvest.isFull) harvest.bytesLeft -= bytes;
  return !harvest.isFull;
}

void countEarlierLaunch(Harvest& harvest) {
  if (harvest.earlierLaunches == kMostWarmUpLaunches) {
    harvest.launches.pop_front();
  } else {
    ++harvest.earlierLaunches;
  }
}

void addLaunch(Harvest& harvest, const Launch& launch) {
  if (launch.start > harvest.closedAt) return;
  if (!harvest.opened) {
    countEarlierLaunch(harvest);
  } else if (!reserve(harvest, sizeof(Launch))) {
    harvest.lose("gpu_launches");
    return;
  }
  harvest.launches.push_back(launch);
}

}  // namespace

Harvests::Handle Harvests::add(const Options& window) {
  const std::lock_guard lock(mutex_);
  Harvest& harvest = harvests_.emplace_back();
  harvest.bytesLeft = static_cast<size_t>(window.bufferMb) << 20U;
  harvest.wantsStacks = window.nativeStacks;
  if (harvest.wantsStacks) ++stackUsers_;
  return std::prev(harvests_.end());
}

Harvests::Handle Harvests::copy(Handle harvest) {
  const std::lock_guard lock(mutex_);
  if (harvest->wantsStacks) ++stackUsers_;
  return harvests_.insert(harvests_.end(), *harvest);
}

void Harvests::forgetBefore(Handle harvest, Ticks start) {
  const std::lock_guard lock(mutex_);
  // A record is delivered after its launch.
  for (auto& old = harvest->deliveries; !old.empty() && old.front().time < start; old.pop_front()) {
    harvest->bytesLeft += bytesOf(*old.front().batch);
  }
  const auto& launches = harvest->launches;
  while (harvest->earlierLaunches < launches.size() &&
         launches[harvest->earlierLaunches].start < start) {
    countEarlierLaunch(*harvest);
    harvest->bytesLeft += sizeof(Launch);
  }
  for (auto& old = harvest->clockPairs; old.size() > 1 && old[1].ticks < start; old.pop_front()) {
    harvest->bytesLeft += sizeof(ClockPair);
  }
  if (harvest->lastLoss < start) harvest->losses.counts.clear();
  harvest->isFull = false;
}

void Harvests::open(Handle harvest) {
  const std::lock_guard lock(mutex_);
  harvest->opened = true;
}

void Harvests::close(Handle harvest) {
  const std::lock_guard lock(mutex_);
  harvest->closedAt = now();
}

Harvest Harvests::take(Handle harvest) {
  const std::lock_guard lock(mutex_);
  for (Launch launch : inProgress_) {
    launch.end = now();
    addLaunch(*harvest, launch);
  }
  if (harvest->wantsStacks) --stackUsers_;
  Harvest taken = std::move(*harvest);
  harvests_.erase(harvest);
  // With no window left, callbacks are off and these would never end.
  if (harvests_.empty()) inProgress_.clear();
  return taken;
}

void Harvests::beginLaunch(const Launch& launch) {
  const std::lock_guard lock(mutex_);
  if (harvests_.empty()) return;
  // The thread's last launch has no end if callbacks were off for a moment.
  const auto stale = findInProgress(launch.threadId);
  (stale == inProgress_.end() ? inProgress_.emplace_back() : *stale) = launch;
}

void Harvests::endLaunch(uint32_t threadId, std::optional<Ticks> end) {
  const std::lock_guard lock(mutex_);
  const auto launch = findInProgress(threadId);
  if (launch == inProgress_.end()) return;
  if (end) {
    launch->end = *end;
    for (Harvest& harvest : harvests_) addLaunch(harvest, *launch);
  }
  inProgress_.erase(launch);
}

bool Harvests::hasLaunchInProgress(Ticks begunBefore) const {
  const std::lock_guard lock(mutex_);
  return std::any_of(inProgress_.begin(), inProgress_.end(),
                     [&](const Launch& launch) { return launch.start < begunBefore; });
}

void Harvests::addBatch(Batch batch) {
  const auto shared = std::make_shared<const Batch>(std::move(batch));
  const std::lock_guard lock(mutex_);
  for (Harvest& harvest : harvests_) {
    if (!harvest.opened) continue;
    if (shared->cutShort) harvest.lose("gpu_buffers_unreadable");
    if (reserve(harvest, bytesOf(*shared))) {
      harvest.deliveries.push_back({now(), shared});
    } else {
      harvest.lose("gpu_records_over_cap", shared->calls.size() + shared->work.size());
    }
  }
}

void Harvests::addClockPair(ClockPair pair) {
  const std::lock_guard lock(mutex_);
  for (Harvest& harvest : harvests_) {
    std::deque<ClockPair>& pairs = harvest.clockPairs;
    // A window's time base is exact only inside it. Two threads may bring pairs out of order.
    if (!harvest.isOpen() || (!pairs.empty() && pair.ticks <= pairs.back().ticks)) continue;
    if (pairs.empty() || reserve(harvest, sizeof(ClockPair))) pairs.push_back(pair);
  }
}

void Harvests::addLoss(const std::string& cause, uint64_t count) {
  const std::lock_guard lock(mutex_);
  for (Harvest& harvest : harvests_) {
    if (harvest.opened) harvest.lose(cause, count);
  }
}

void Harvests::addNote(const std::string& note) {
  const std::lock_guard lock(mutex_);
  for (Harvest& harvest : harvests_) {
    std::vector<std::string>& notes = harvest.losses.notes;
    if (std::find(notes.begin(), notes.end(), note) == notes.end()) notes.push_back(note);
  }
}

void Harvests::noteWait(const std::string& note, bool atExit) {
  const std::lock_guard lock(mutex_);
  for (Harvest& harvest : harvests_) {
    if (harvest.opened && (atExit || !harvest.isOpen()) && harvest.waitNote.empty()) {
      harvest.waitNote = note;
    }
  }
}

std::vector<Launch>::iterator Harvests::findInProgress(uint32_t threadId) {
  return std::find_if(inProgress_.begin(), inProgress_.end(),
                      [&](const Launch& launch) { return launch.threadId == threadId; });
}

}  // namespace autoprof::cuda
