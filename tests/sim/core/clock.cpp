#include "clock.h"

#include <atomic>
#include <cmath>
#include <list>
#include <thread>

#include "contract.h"
#include "faults.h"

namespace cudasim {
namespace {

struct Origin {
  Time steady;
  int64_t stamp;
};

// Work is stamped before it has run, so a client's clock is followed along a line.
struct ClientClock {
  Origin origin;
  double rate;
};

std::atomic<const ClientClock*> clientClock = nullptr;

uint64_t readDate() {
  return Duration(std::chrono::system_clock::now().time_since_epoch()).count();
}

// Pairs the two clocks as tightly as can be.
Origin findOrigin(uint64_t (*clock)()) {
  for (Duration allowed(0);; allowed += Duration(10)) {
    const Time before = now();
    const auto stamp = static_cast<int64_t>(clock());
    const Duration spread = now() - before;
    if (spread <= allowed) return {before + spread / 2, stamp};
  }
}

}  // namespace

uint64_t cuptiStamp(Time time) {
  if (const ClientClock* clock = clientClock) {
    const auto elapsed = static_cast<double>((time - clock->origin.steady).count());
    return clock->origin.stamp + std::llround(elapsed * clock->rate);
  }
  static const Origin origin = findOrigin(readDate);
  const Duration elapsed = time - origin.steady;
  const Duration drift = elapsed * fault(Fault::ClockDriftPpm) / 1'000'000;
  const std::chrono::milliseconds offset(fault(Fault::ClockOffsetMs));
  return origin.stamp + (elapsed + drift + offset).count();
}

void setClientClock(uint64_t (*clock)()) {
  const Origin first = findOrigin(clock);
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  const Origin second = findOrigin(clock);
  const double rate = static_cast<double>(second.stamp - first.stamp) /
                      static_cast<double>((second.steady - first.steady).count());
  // Another thread may still be reading the one before.
  clientClock = &immortal<std::list<ClientClock>>().emplace_back(ClientClock{second, rate});
}

bool hasClientClock() {
  return clientClock != nullptr;
}

}  // namespace cudasim
