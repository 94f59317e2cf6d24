#include "log/clock.h"

#include <ctime>
#include <limits>
#include <string>

#include "support/files.h"
#include "support/text.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace autoprof {
namespace {

Nanos readClock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return toNanos(time);
}

bool hasSafeCycleCounter() {
#if defined(__x86_64__)
  const std::string folder = "/sys/devices/system/clocksource/clocksource0/";
  if (trim(readSmallFile(folder + "current_clocksource")) == "tsc") return true;
  // The kernel withdraws a counter that it finds to differ between cores.
  const std::string offered = readSmallFile(folder + "available_clocksource");
  const bool withdrawn = !offered.empty() && (" " + offered).find(" tsc ") == std::string::npos;
  unsigned unused = 0;
  unsigned powerFeatures = 0;
  constexpr unsigned kInvariantTsc = 1U << 8U;
  return !withdrawn && __get_cpuid(0x80000007, &unused, &unused, &unused, &powerFeatures) &&
         (powerFeatures & kInvariantTsc);
#elif defined(__aarch64__)
  return true;  // The architecture requires it.
#else
  return false;
#endif
}

}  // namespace

bool cycleCounterIsSafe = false;

void chooseClock() {
  cycleCounterIsSafe = hasSafeCycleCounter();
}

Ticks readSystemClock() {
  return static_cast<Ticks>(readClock(CLOCK_MONOTONIC));
}

ClockAnchor readAllClocks() {
  // The tightest of a few tries, as the thread may be interrupted between two reads.
  ClockAnchor best;
  Ticks bestSpread = std::numeric_limits<Ticks>::max();
  for (int attempt = 0; attempt < 3; ++attempt) {
    const Ticks before = now();
    const Nanos monotonic = readClock(CLOCK_MONOTONIC);
    const Nanos unixTime = readClock(CLOCK_REALTIME);
    const Ticks spread = now() - before;
    if (spread <= bestSpread) {
      bestSpread = spread;
      best = {before + spread / 2, monotonic, unixTime};
    }
  }
  return best;
}

}  // namespace autoprof
