// Saves the log from a signal handler.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "support/launcher.h"

namespace autoprof {

/// All that a handler cannot work out itself.
struct DumpPlan {
  std::string folderStem;  ///< a dump's folder is this, its cause and its number
  Rank rank;
  std::string host;
  std::string worker;
  std::map<std::string, std::string> options;
  std::map<std::string, std::string> metadata;
};

void setDumpPlan(DumpPlan plan);

struct DumpOccasion {
  std::string_view signalName;
  std::string_view cause;  ///< `crash` or `term`
  uint64_t number = 0;
  /// A trigger saves the flight recorder's steps too. Otherwise there must be an unsaved window.
  bool isTrigger = false;
};

/// Async-signal-safe, for one handler at a time. Says what it did on stderr. Returns whether there
/// was anything to save.
bool writeDump(const DumpOccasion& occasion);

/// For when the windows have been saved after all: removes the last dump if no trigger asked for
/// it.
void removeNeedlessDump();

}  // namespace autoprof
