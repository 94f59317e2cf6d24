#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "format/cpu_records.h"
#include "log/source_lanes.h"
#include "sources/cpu/counters.h"

namespace autoprof::cpu {

/// The cpu.stat of the nearest cgroup around the process that has a CPU quota, or empty.
/// `groups` is the text of /proc/self/cgroup.
std::string findQuotaStatistics(std::string_view groups,
                                const std::string& root = "/sys/fs/cgroup");

/// Reads the kernel's counts at both ends of each step, which needs no permission, and the CPU's
/// counters where it may. One thread at a time may call.
class StepMeter {
 public:
  StepMeter();

  /// The thread's running and ready times take several times as long to read as its page faults.
  void beginStep(uint64_t step, bool readsTimes);
  /// It appends the usage to the log too. Very short steps are not measured.
  StepUsage endStep(uint64_t step);
  /// Gives back the counters and their descriptors, until the next step.
  void rest();

 private:
  struct Reading {
    uint32_t threadId = 0;
    Nanos time = 0;
    bool hasTimes = false;
    StepUsage counts;
    std::optional<Counters::Reading> hardware{};  ///< less what steps have been given
  };
  struct ThreadCounters {
    Counters counters;
    Counts given{};
  };

  Reading read(bool readsTimes);
  std::optional<Counters::Reading> readCounters(uint32_t threadId);
  void giveCounts(const Reading& start, StepUsageRecord& record);

  std::string quotaStatistics_;
  RecordLane lane_;
  std::map<uint64_t, Reading> open_;  ///< by step
  bool triesCounters_ = true;
  std::map<uint32_t, ThreadCounters> counters_;  ///< by thread
  Reading latest_;
  bool wasShort_ = false;
};

}  // namespace autoprof::cpu
