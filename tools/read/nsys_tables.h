#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "read/database.h"
#include "read/stored_trace.h"

namespace autoprof {

/// The rows of one process in an export of Nsight Systems, and the trace that they go into.
class NsysTables {
 public:
  /// Rows that name no process are the first one's.
  NsysTables(Database& database, uint32_t pid, bool isFirst, StoredTrace& trace);

  /// Visits the process's rows. The first column must be `globalTid` or `globalPid`.
  void scan(const std::string& table, Database::Columns columns, const Database::Visitor& visit);

  /// From `StringIds`; empty for null.
  std::string_view string(std::optional<int64_t> id);
  /// The times in columns 1 and 2. If they are unsound, the row is counted as lost.
  std::optional<std::pair<Nanos, Nanos>> timesOf(const Database::Row& row);
  static bool isSound(Nanos time);
  /// The latest time that `timesOf` has given.
  Nanos latest() const { return latest_; }

  /// These two give an index into the trace's threads.
  uint32_t threadOf(int64_t globalTid);
  uint32_t addSpareThread(std::string name);

  Database& database() const { return database_; }
  StoredTrace& trace() const { return trace_; }

 private:
  uint32_t addThread(uint32_t id, std::string name);

  Database& database_;
  StoredTrace& trace_;
  std::string condition_;
  std::unordered_map<int64_t, std::string> strings_;
  std::unordered_map<uint32_t, uint32_t> threads_;  ///< by tid
  Nanos latest_ = 0;
};

/// API calls, and the work of the GPUs.
void readNsysCuda(NsysTables& tables);
std::vector<Device> readNsysDevices(NsysTables& tables);

/// Ranges, steps, marks and threads' names. Call it last, as it ends open ranges at `latest`.
void readNsysNvtx(NsysTables& tables, const std::vector<std::string>& wantedArguments);

}  // namespace autoprof
