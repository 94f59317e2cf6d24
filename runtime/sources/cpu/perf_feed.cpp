#include "sources/cpu/perf_feed.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <iterator>
#include <system_error>
#include <utility>

#include "support/perf_event.h"
#include "system/process.h"

namespace autoprof::cpu {
namespace {

constexpr size_t kMostInheritedRings = 32;

/// A power of two. Rings are locked memory, of which the host may need its share, so many rings
/// are small ones. The kernel grants a user 516 KiB for each CPU before it charges that limit.
size_t ringSize(size_t rings, size_t cpus, bool hasStacks) {
  const size_t budget = std::min<size_t>(cpus, 8) * (size_t{512} << 10U);
  const size_t least = (hasStacks ? size_t{256} : size_t{16}) << 10U;
  size_t bytes = (hasStacks ? size_t{1024} : size_t{256}) << 10U;
  while (bytes > least && bytes * rings > budget) bytes /= 2;
  return bytes;
}

/// Sets whether child processes are kept from inheriting the event. Returns the old setting.
bool keepToThreads([[maybe_unused]] perf_event_attr& attributes, [[maybe_unused]] bool keeps) {
#ifdef PERF_ATTR_SIZE_VER7
  const bool kept = attributes.inherit_thread;
  attributes.inherit_thread = keeps;
  return kept;
#else
  return false;
#endif
}

}  // namespace

PerfFeed::PerfFeed(const Demands& demands, uint32_t firstThread)
    : attributes_(PerfRing::attributesFor(demands)),
      cpuCount_(static_cast<int>(std::max(sysconf(_SC_NPROCESSORS_CONF), 1L))) {
  chooseWhatIsAllowed();
  std::vector<uint32_t> threads = liveThreadIds();
  if (threads.empty()) threads = {firstThread};
  known_.insert(threads.begin(), threads.end());
  const auto isOwn = [](uint32_t id) { return isOwnThread(threadName(id)); };
  threads.erase(std::remove_if(threads.begin(), threads.end(), isOwn), threads.end());
  // These two start most other threads.
  std::stable_partition(threads.begin(), threads.end(), [&](uint32_t id) {
    return id == firstThread || id == static_cast<uint32_t>(getpid());
  });

  const auto cpus = static_cast<size_t>(cpuCount_);
  const size_t parents = std::min(threads.size(), std::max<size_t>(kMostInheritedRings / cpus, 2));
  ringBytes_ = ringSize(parents * cpus + threads.size() - parents, cpus, demands.stacks);
  int error = ESRCH;
  for (size_t index = 0; index < threads.size(); ++index) {
    if (index >= parents || !watchWithChildren(threads[index])) error = watchAlone(threads[index]);
  }
  if (found_.empty()) throw std::system_error(error, std::generic_category());
}

/// Samples of the kernel's code need privileges, and keeping to threads needs Linux 5.13.
void PerfFeed::chooseWhatIsAllowed() {
  attributes_.inherit = 1;
  keepToThreads(attributes_, true);
  while (!openPerfEvent(attributes_, 0, -1)) {
    const int error = errno;
    if ((error == EACCES || error == EPERM) && !attributes_.exclude_kernel) {
      attributes_.exclude_kernel = 1;
    } else if (error != EINVAL || !keepToThreads(attributes_, false)) {
      throw std::system_error(error, std::generic_category());
    }
  }
}

bool PerfFeed::watchWithChildren(uint32_t threadId) {
  const Nanos time = monotonicNow();
  std::list<PerfRing> rings;
  for (int cpu = 0; cpu < cpuCount_; ++cpu) {
    try {
      rings.emplace_back(attributes_, threadId, cpu, ringBytes_);
    } catch (const std::system_error& error) {
      // That is the answer for a CPU that is offline.
      if (error.code().value() != ENODEV) return false;
    }
  }
  inheritedRings_.splice(inheritedRings_.end(), rings);
  noteFound(threadId, time);
  return true;
}

int PerfFeed::watchAlone(uint32_t threadId) {
  perf_event_attr attributes = attributes_;
  attributes.inherit = 0;
  keepToThreads(attributes, false);
  const Nanos time = monotonicNow();
  try {
    singleRings_.try_emplace(threadId, attributes, threadId, -1, ringBytes_);
  } catch (const std::system_error& error) {
    // That is the answer for a thread that has ended.
    threadsLeftOut_ += error.code().value() != ESRCH;
    return error.code().value();
  }
  noteFound(threadId, time);
  return 0;
}

void PerfFeed::noteFound(uint32_t threadId, Nanos time) {
  Event& event = found_.emplace_back();
  event.kind = Event::Kind::Found;
  event.threadId = threadId;
  event.time = time;
}

Feed::Status PerfFeed::read(std::vector<Event>& events) {
  // A thread may have started between the first listing and the opening of its parent's rings.
  std::vector<uint32_t> candidates;
  if (!std::exchange(hasListedAgain_, true)) candidates = liveThreadIds();

  Status status;
  std::vector<uint32_t> ended;
  const size_t firstInherited = events.size();
  for (PerfRing& ring : inheritedRings_) ring.read(events, status);
  for (size_t index = firstInherited; index < events.size(); ++index) {
    const Event& event = events[index];
    if (event.kind == Event::Kind::Exit) ended.push_back(event.threadId);
    // One thread may rename another, so that event alone says nothing of whose rings these are.
    if (event.kind == Event::Kind::Rename) continue;
    known_.insert(event.threadId);
    singleRings_.erase(event.threadId);
  }

  std::vector<Event> singles;
  for (auto& [threadId, ring] : singleRings_) ring.read(singles, status);
  for (Event& event : singles) {
    if (event.kind == Event::Kind::Exit) ended.push_back(event.threadId);
    if (event.kind == Event::Kind::Start) {
      candidates.push_back(event.threadId);
    } else {
      events.push_back(std::move(event));
    }
  }

  watchNewThreads(candidates, status);
  for (const uint32_t threadId : ended) {
    known_.erase(threadId);
    singleRings_.erase(threadId);
  }
  std::move(found_.begin(), found_.end(), std::back_inserter(events));
  found_.clear();
  return status;
}

void PerfFeed::watchNewThreads(const std::vector<uint32_t>& candidates, Status& status) {
  for (const uint32_t threadId : candidates) {
    if (known_.count(threadId) || isOwnThread(threadName(threadId))) continue;
    ++status.threadsSeenLate;
    if (watchAlone(threadId) == 0) known_.insert(threadId);
  }
}

}  // namespace autoprof::cpu
