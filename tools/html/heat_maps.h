#pragma once

#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "html/page_data.h"
#include "report/report.h"
#include "support/string_pool.h"

namespace autoprof {

/// Times by rank and step. Collectives make all ranks' steps equally long, so the time of a step
/// alone would not show a straggler: each rank's largest ranges are kept until that is known.
class HeatMaps {
 public:
  /// The process must have its detail.
  void add(const Process& process);
  /// Adds the member `heat`, unless the job has a single rank.
  void write(PageData& page, const Job& job, double share) const;

 private:
  /// Nanoseconds for each column: the most of any of its steps.
  using Times = std::vector<float>;
  /// A name, and whether it is of GPU work.
  using SeriesKey = std::pair<std::string_view, bool>;
  /// A step's name, and how many earlier steps had it.
  using Column = std::pair<std::string_view, size_t>;

  struct Row {
    std::vector<Column> columns;
    size_t stepsInColumn = 1;
    Times step;
    Times outsideCollectives;  ///< empty if there are none
    std::map<SeriesKey, Times> series;
  };

  std::map<std::string, Row> rows_;  ///< by the process's first file
  StringPool names_;
};

}  // namespace autoprof
