#include "clock.h"

#include "faults.h"

namespace cudasim {
namespace {

struct Origin {
  Time steady;
  Duration sinceEpoch;
};

// Without faults CUPTI's clock is the date, so the two are paired as tightly as can be.
Origin findOrigin() {
  for (Duration allowed(0);; allowed += Duration(10)) {
    const Time before = now();
    const Duration sinceEpoch = std::chrono::system_clock::now().time_since_epoch();
    const Duration spread = now() - before;
    if (spread <= allowed) return {before + spread / 2, sinceEpoch};
  }
}

}  // namespace

uint64_t cuptiStamp(Time time) {
  static const Origin origin = findOrigin();
  const Duration elapsed = time - origin.steady;
  const Duration drift = elapsed * fault(Fault::ClockDriftPpm) / 1'000'000;
  const std::chrono::milliseconds offset(fault(Fault::ClockOffsetMs));
  return (origin.sinceEpoch + elapsed + drift + offset).count();
}

}  // namespace cudasim
