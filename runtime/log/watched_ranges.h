// Tells of the end of each range that has a certain name, for the option step_at.
#pragma once

#include <atomic>
#include <string>

#include "log/lane.h"
#include "support/text.h"

namespace autoprof {

struct RangeWatch {
  std::string glob;
  /// Called in a RuntimeScope, just after the range has ended.
  void (*onEnd)(Lane& lane);
};

/// Null if there is none. A watch is never destroyed, as any thread may be reading it.
inline std::atomic<const RangeWatch*> rangeWatch{nullptr};

/// The watch, if it is for this name.
inline const RangeWatch* watchOn(std::string_view name) {
  const RangeWatch* watch = rangeWatch.load(std::memory_order_acquire);
  return watch && matchesGlob(watch->glob, name) ? watch : nullptr;
}

}  // namespace autoprof
