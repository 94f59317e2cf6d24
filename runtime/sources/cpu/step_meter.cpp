#include "sources/cpu/step_meter.h"

#include <sys/resource.h>

#include <algorithm>
#include <ctime>

#include "sources/cpu/feed.h"
#include "support/files.h"
#include "support/paths.h"
#include "support/text.h"
#include "system/process.h"

namespace autoprof::cpu {
namespace {

// Reading takes about a hundredth of such a step.
constexpr Nanos kShortestStep = 100'000;
constexpr Nanos kShortestStepWithTimes = 1'000'000;
constexpr Nanos kStillFresh = 20'000;
// Bounds the memory of a program whose steps never end.
constexpr size_t kMostOpenSteps = 4096;

bool hasQuota(const std::string& folder) {
  const std::string quota =
      readSmallFile(folder + "/cpu.max") + readSmallFile(folder + "/cpu.cfs_quota_us");
  return !quota.empty() && quota[0] >= '0' && quota[0] <= '9';
}

int64_t readThrottles(const std::string& path) {
  constexpr std::string_view kKey = "nr_throttled ";
  const std::string statistics = readSmallFile(path);
  for (const std::string_view line : splitList(statistics, '\n')) {
    if (startsWith(line, kKey))
      return parseInteger(line.substr(kKey.size())).value_or(StepUsage::kUnknown);
  }
  return StepUsage::kUnknown;
}

uint32_t thisThread() {
  return threadState.lane ? threadState.lane->threadId : currentThreadId();
}

}  // namespace

std::string findQuotaStatistics(std::string_view groups, const std::string& root) {
  // A line is "number:controllers:path". Version 2 of cgroups names no controllers.
  for (std::string_view line : splitList(groups, '\n')) {
    line.remove_prefix(line.find(':') + 1);
    const std::string controllers(line.substr(0, line.find(':')));
    if (!controllers.empty() && (',' + controllers + ',').find(",cpu,") == std::string::npos)
      continue;
    const std::string top = controllers.empty() ? root : root + "/cpu";
    std::string folder = top + std::string(line.substr(line.find(':') + 1));
    for (; folder.size() >= top.size(); folder = folderOf(folder)) {
      if (hasQuota(folder)) return folder + "/cpu.stat";
    }
  }
  return {};
}

StepMeter::StepMeter()
    : quotaStatistics_(findQuotaStatistics(readSmallFile("/proc/self/cgroup"))) {}

void StepMeter::rest() {
  counters_.clear();
  latest_ = {};
}

std::optional<Counters::Reading> StepMeter::readCounters(uint32_t threadId) {
  // Each takes three of the host's descriptors.
  constexpr size_t kMostThreads = 4;
  if (!triesCounters_ || (!counters_.count(threadId) && counters_.size() == kMostThreads))
    return {};
  const ThreadCounters& thread = counters_[threadId];
  triesCounters_ = thread.counters.areAvailable();
  std::optional<Counters::Reading> reading = thread.counters.read();
  for (size_t index = 0; reading && index < thread.given.size(); ++index) {
    reading->counts[index] -= thread.given[index];
  }
  return reading;
}

/// Metrics add up into the ranges around them, so an outer step must not count them again.
void StepMeter::giveCounts(const Reading& start, StepUsageRecord& record) {
  std::optional<Counters::Reading>& end = latest_.hardware;
  if (!start.hardware || !end || start.hardware->absence != end->absence) return;
  for (size_t index = 0; index < record.counts.size(); ++index) {
    const uint64_t count =
        std::max(end->counts[index], start.hardware->counts[index]) - start.hardware->counts[index];
    record.counts[index] = count;
    counters_[start.threadId].given[index] += count;
    end->counts[index] -= count;
  }
  record.hasCounts = 1;
}

StepMeter::Reading StepMeter::read(bool readsTimes) {
  Reading reading{thisThread(), 0, readsTimes, {}};
  StepUsage& counts = reading.counts;
  if (rusage usage{}; getrusage(RUSAGE_THREAD, &usage) == 0)
    counts.pageFaults = usage.ru_minflt + usage.ru_majflt;
  if (!quotaStatistics_.empty()) counts.throttles = readThrottles(quotaStatistics_);
  if (timespec time{}; readsTimes && clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time) == 0) {
    counts.running = toNanos(time);
    counts.ready = readyTimeOf(reading.threadId).value_or(StepUsage::kUnknown);
  }
  reading.hardware = readCounters(reading.threadId);
  reading.time = monotonicNow();
  return reading;
}

void StepMeter::beginStep(uint64_t step, bool readsTimes) {
  const Nanos time = monotonicNow();
  // A run of short steps shares one reading, so that the first long one still has a start.
  const Nanos oldest = wasShort_ ? kShortestStepWithTimes : kStillFresh;
  if (latest_.threadId != thisThread() || latest_.hasTimes != readsTimes ||
      time - latest_.time > oldest) {
    latest_ = read(readsTimes);
  }
  if (open_.size() == kMostOpenSteps) open_.erase(open_.begin());
  (open_[step] = latest_).time = std::max(time, latest_.time);
}

StepUsage StepMeter::endStep(uint64_t step) {
  const auto found = open_.extract(step);
  if (!found || found.mapped().threadId != thisThread()) return {};
  const Reading& start = found.mapped();
  const bool isDear = start.hasTimes || start.hardware || !quotaStatistics_.empty();
  wasShort_ = monotonicNow() - start.time < (isDear ? kShortestStepWithTimes : kShortestStep);
  if (wasShort_) return {};

  latest_ = read(start.hasTimes);
  StepUsage usage;
  for (const auto count :
       {&StepUsage::running, &StepUsage::ready, &StepUsage::pageFaults, &StepUsage::throttles}) {
    const int64_t before = start.counts.*count;
    if (before != StepUsage::kUnknown && latest_.counts.*count >= before)
      usage.*count = latest_.counts.*count - before;
  }
  StepUsageRecord record{usage, {}, static_cast<uint32_t>(step), 0};
  giveCounts(start, record);
  lane_.append(record);
  return usage;
}

}  // namespace autoprof::cpu
