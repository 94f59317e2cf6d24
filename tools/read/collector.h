#pragma once

#include <cstdint>
#include <string_view>

#include "read/chrome_event.h"
#include "read/pairing.h"
#include "read/rows.h"
#include "read/stored_trace.h"
#include "read/xla_events.h"

namespace autoprof {

/// Stores the events of a Chrome trace. What is peculiar to a dialect is in its `*_events.h`.
class Collector {
 public:
  Collector(StoredTrace& trace, std::vector<std::string> wantedArguments)
      : trace_(trace), wantedArguments_(std::move(wantedArguments)) {}

  /// Throws std::length_error past a limit.
  void add(const Json& json);
  void finish();

 private:
  uint32_t rowOf(const ChromeEvent& event);
  void addSpan(const ChromeEvent& event, Nanos start, Nanos end);
  StoredRange& addRange(const ChromeEvent& event, Category category,
                        std::string_view foreignCategory);
  void addOwnArguments(StoredRange& range, const Json& arguments, Category category);
  void addIfWanted(const StoredRange& range, const Json& argument);
  void addMetrics(const StoredRange& range, const Json& metrics);
  void addFlowPoint(const ChromeEvent& event);
  void addMoment(const ChromeEvent& event, Nanos time);
  void addCounters(const ChromeEvent& event, Nanos time);
  void cutUnendedPairs();

  StoredTrace& trace_;
  std::vector<std::string> wantedArguments_;
  Rows rows_;
  Pairing pairing_;
  XlaEvents xla_{trace_};
  std::string restoredName_;
};

}  // namespace autoprof
