#pragma once

#include <optional>

#include "options/options.h"
#include "report/report.h"
#include "write/json_output.h"

namespace autoprof {

/// Writes each process as it is read, so that a job is never in memory as a whole.
class JsonReport {
 public:
  JsonReport(ByteWriter output, std::optional<Metric> sortBy);

  /// The process must have its detail.
  void add(const Process& process);
  void finish(const Report& report);

 private:
  JsonOutput out_;
  std::optional<Metric> sortBy_;
  bool hasTraces_ = false;
};

}  // namespace autoprof
