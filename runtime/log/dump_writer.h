// Saves the log from a signal handler.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "format/time_base.h"
#include "log/loss_counts.h"
#include "model/events.h"

namespace autoprof {

/// All that a handler cannot work out itself.
struct DumpPlan {
  std::string folderStem;  ///< a dump's folder is this, its cause and its number
  TraceInfo process;
};

void setDumpPlan(DumpPlan plan);

struct DumpOccasion {
  std::string_view signalName;
  std::string_view cause;  ///< `crash` or `term`
  ClockAnchor time;
  uint64_t number = 0;
  /// A trigger saves the flight recorder's steps too. Otherwise there must be an unsaved window.
  bool isTrigger = false;
  /// What each source could not append in time. Only the dump lacks it.
  std::array<LossCounts::Count, 16> lossesOfSources{};
};

/// Async-signal-safe, for one handler at a time. Says what it did on stderr. Returns whether there
/// was anything to save.
bool writeDump(const DumpOccasion& occasion);

/// For when the windows have been saved after all: removes the last dump if no trigger asked for
/// it.
void removeNeedlessDump();

}  // namespace autoprof
