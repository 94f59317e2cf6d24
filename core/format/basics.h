#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace autoprof {

/// A duration, or a time since the Unix epoch.
using Nanos = int64_t;

/// All that a trace lacks or had to bend.
struct Losses {
  /// By cause, in snake case. The keys are part of the trace format.
  std::map<std::string, uint64_t> counts;
  /// Sentences for the reader, such as why there is no GPU work.
  std::vector<std::string> notes;

  void add(const std::string& cause, uint64_t count = 1) {
    if (count > 0) counts[cause] += count;
  }
  void add(const Losses& more) {
    for (const auto& [cause, count] : more.counts) add(cause, count);
    notes.insert(notes.end(), more.notes.begin(), more.notes.end());
  }
};

}  // namespace autoprof
