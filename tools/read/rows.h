#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "read/json.h"
#include "read/stored_trace.h"

namespace autoprof {

/// Numbers a file's rows. A pid or a tid may be a number or any text.
class Rows {
 public:
  static constexpr uint32_t kMost = 1'000'000;

  struct Row {
    std::string pid;
    std::string tid;
    std::string name;
    bool hasHostEvents = false;  ///< of a category that only a host's thread has
  };

  size_t size() const { return rows_.size(); }
  const Row& operator[](uint32_t index) const { return rows_[index]; }
  /// These two are empty if the file gives none.
  std::string_view processNameOf(uint32_t index) const;
  std::string_view processLabelOf(uint32_t index) const;
  void noteHostEvent(uint32_t index) { rows_[index].hasHostEvents = true; }

  /// Throws std::length_error past the limit.
  uint32_t indexOf(std::string_view pid, std::string_view tid);
  /// From an event of phase M.
  void addLabel(const Json& event);
  /// Gives the trace its threads, one for each row, and the process of `mainRow`.
  void describe(uint32_t mainRow, StoredTrace& trace) const;

 private:
  std::vector<Row> rows_;
  std::unordered_map<std::string, uint32_t> indices_;
  std::map<std::string, std::string> processNames_;
  std::map<std::string, std::string> processLabels_;
  uint32_t last_ = 0;
};

}  // namespace autoprof
