// What the log holds of samples and of the scheduler. Raw files store these structs as they are.
// Their times are those of the monotonic clock, which is what the kernel gives.
#pragma once

#include <array>
#include <cstdint>

#include "format/records.h"
#include "format/stacks.h"

namespace autoprof {

/// A place in a module, which stays valid after the module is unloaded: the site that describes
/// the module, then the offset from its start. As in a return address, the offset is one past the
/// place. The site's name is the module's identity, a space and its path. The identity is its build
/// id in hexadecimal, or else `@` and the time of its file.
using CodeAddress = uint64_t;
constexpr unsigned kCodeOffsetBits = 64 - kSiteIdBits;
constexpr uint64_t kLargestCodeOffset = (uint64_t{1} << kCodeOffsetBits) - 1;

struct SampleRecord {
  static constexpr RecordType kType = RecordType::Sample;
  Nanos time;
  CodeAddress address;
  StackId callers;  ///< in the native stacks; its frames are CodeAddresses too
  uint32_t threadId;
  uint32_t weight;    ///< the nanoseconds of running that it stands for
  uint32_t inKernel;  ///< the address is then where the thread entered the kernel
};

/// A ready thread waits for a core, and a blocked one for anything else.
enum class RunState : uint8_t { Running, Ready, Blocked };

/// The kernel stops and starts a thread's event at each switch, which takes some microseconds.
/// Returns whether that is much, for threads that ran so many times and for so long in all.
constexpr bool switchesAreCostly(int64_t runs, Nanos running) {
  constexpr int64_t kFewestRuns = 2000;
  constexpr Nanos kShortRun = 50'000;
  return runs >= kFewestRuns && running / runs < kShortRun;
}

/// The time between two intervals of a thread is unknown.
struct ThreadIntervalRecord {
  static constexpr RecordType kType = RecordType::ThreadInterval;
  Nanos start;
  Nanos end;
  uint32_t threadId;
  uint32_t state;  ///< a RunState
};

/// The thread has turned out to be one of the runtime's, so its earlier records do not count.
struct OwnThreadRecord {
  static constexpr RecordType kType = RecordType::OwnThread;
  uint32_t threadId;
  uint32_t unused;
};

/// What a step's thread used, by the kernel's counts at the step's two ends.
struct StepUsage {
  static constexpr int64_t kUnknown = -1;

  Nanos running = kUnknown;
  Nanos ready = kUnknown;
  int64_t pageFaults = kUnknown;
  /// How often a cgroup's CPU quota stopped the process. It is unknown if there is no quota.
  int64_t throttles = kUnknown;
};

/// The metrics that come from the CPU's own counters.
constexpr std::array<const char*, 3> kCounterNames{"cycles", "instructions", "cache_misses"};
using Counts = std::array<uint64_t, kCounterNames.size()>;

struct StepUsageRecord {
  static constexpr RecordType kType = RecordType::StepUsage;
  StepUsage usage;
  Counts counts;    ///< without those of the steps inside it
  uint32_t serial;  ///< as in the step's entries
  uint32_t hasCounts;
};

struct CpuLossRecord {
  static constexpr RecordType kType = RecordType::CpuLoss;
  enum class Cause : uint32_t { RingFull, LogFull, ThreadSeenLate, ThreadLeftOut };

  Nanos time;
  uint32_t count;
  Cause cause;
};

}  // namespace autoprof
