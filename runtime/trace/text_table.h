#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "trace/basics.h"

namespace autoprof {

/// Three significant digits and a unit, as in "1.23 ms".
std::string formatDuration(Nanos duration);
std::string formatPercent(Nanos part, Nanos whole);

/// Aligned text: a column of names, then columns of figures.
class TextTable {
 public:
  struct Layout {
    size_t nameWidth = 0;  ///< at most; 0 for what `lineWidth` leaves
    size_t lineWidth = 0;  ///< 0 for no limit
  };

  explicit TextTable(std::vector<std::string> heads) { rows_.push_back(std::move(heads)); }
  void addRow(std::vector<std::string> cells);
  std::string render(const Layout& layout) const;

 private:
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace autoprof
