#pragma once

#include <cstdint>
#include <string_view>
#include <unordered_map>

#include "read/json.h"
#include "read/pairing.h"
#include "read/rows.h"
#include "read/stored_trace.h"

namespace autoprof {

/// Knows what the events of each dialect mean, and stores them.
class Collector {
 public:
  explicit Collector(StoredTrace& trace) : trace_(trace) {}

  /// Throws std::length_error past a limit.
  void add(const Json& json);
  void finish();

 private:
  struct Event;

  uint32_t rowOf(const Event& event);
  void addSpan(const Event& event, Nanos start, Nanos end);
  StoredRange& addRange(const Event& event, Category category, std::string_view foreignCategory);
  void addMetrics(const StoredRange& range, const Json& metrics);
  StoredWork& addWork(const Event& event, GpuWork::Type type);
  StoredInstant& addInstant(const Event& event, StoredInstant::Kind kind, Nanos time);
  void addMoment(const Event& event, Nanos time);
  void addMemory(const Event& event, Nanos time);
  void addCounters(const Event& event, Nanos time);
  void cutUnendedPairs();

  StoredTrace& trace_;
  Rows rows_;
  Pairing pairing_;
  std::deque<TracingOverhead> overheads_;
  std::unordered_map<size_t, uint32_t> workDetailsByHash_;
};

}  // namespace autoprof
