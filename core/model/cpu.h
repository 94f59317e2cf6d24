// What threads did on the CPU, apart from their ranges.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "format/cpu_records.h"

namespace autoprof {

struct CodeFrame {
  std::string function;  ///< without a symbol, as in "libm.so.6+0x1a2b"
  std::string file;      ///< empty without debug information
  uint32_t line = 0;
  std::string module;

  auto tied() const { return std::tie(function, file, line, module); }
  bool operator<(const CodeFrame& other) const { return tied() < other.tied(); }
};

/// Where a sample found a thread.
struct CodeStack {
  /// Innermost first, with inlined functions. Never empty.
  std::vector<CodeFrame> frames;
  /// The frame that the time is charged to. It is the first, unless that was inlined from a system
  /// header, as a vector's `operator[]` is.
  uint32_t hotFrame = 0;
  bool inKernel = false;

  const CodeFrame& hot() const { return frames[hotFrame]; }
  bool operator<(const CodeStack& other) const {
    return std::tie(frames, hotFrame, inKernel) <
           std::tie(other.frames, other.hotFrame, other.inKernel);
  }
};

struct Sample {
  Nanos time = 0;
  Nanos weight = 0;                  ///< the running time that it stands for
  const CodeStack* stack = nullptr;  ///< valid until the trace ends
};

constexpr std::string_view nameOf(RunState state) {
  constexpr std::string_view kNames[] = {"running", "ready", "blocked"};
  return kNames[static_cast<size_t>(state)];
}

struct ThreadInterval {
  Nanos start = 0;
  Nanos end = 0;
  RunState state = RunState::Running;
};

/// Refuses what only a damaged file has, and keeps sums from overflowing.
inline bool isSound(const StepUsage& usage) {
  const auto isInRange = [](int64_t amount) { return amount >= -1 && amount < int64_t{1} << 50U; };
  return isInRange(usage.running) && isInRange(usage.ready) && isInRange(usage.pageFaults) &&
         isInRange(usage.throttles);
}

/// A thread's time, by its state.
struct StateTimes {
  Nanos running = 0;
  Nanos ready = 0;
  Nanos blocked = 0;

  Nanos& operator[](RunState state) {
    if (state == RunState::Running) return running;
    return state == RunState::Ready ? ready : blocked;
  }
  Nanos total() const { return running + ready + blocked; }
  void add(const StateTimes& more) {
    running += more.running;
    ready += more.ready;
    blocked += more.blocked;
  }
};

/// The part of some time in which its thread was not seen running.
struct Waits {
  Nanos ready = 0;
  Nanos blocked = 0;
  Nanos unknown = 0;

  void add(const Waits& more) {
    ready += more.ready;
    blocked += more.blocked;
    unknown += more.unknown;
  }
  /// Nothing if over a tenth of that time is unknown.
  std::optional<StateTimes> split(Nanos time) const {
    if (unknown > time / 10) return std::nullopt;
    return StateTimes{std::max<Nanos>(time - ready - blocked - unknown, 0), ready, blocked};
  }
};

}  // namespace autoprof
