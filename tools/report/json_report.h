#pragma once

#include <optional>

#include "options/options.h"
#include "report/json_writer.h"
#include "report/report.h"

namespace autoprof {

/// Writes each process as it is read, so that a job is never in memory as a whole.
class JsonReport {
 public:
  JsonReport(ByteWriter output, std::optional<Metric> sortBy);

  /// The process must have its detail.
  void add(const Process& process);
  void finish(const Report& report);

 private:
  JsonWriter json_;
  std::optional<Metric> sortBy_;
};

}  // namespace autoprof
