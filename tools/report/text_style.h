#pragma once

#include <string>
#include <string_view>

#include "options/options.h"
#include "write/text_table.h"

namespace autoprof {

/// How text is laid out for a terminal or, by default, for a file.
struct TextStyle {
  enum class Colour { Bold = 1, Red = 31, Green = 32, Yellow = 33 };

  size_t terminalWidth = 0;
  bool hasColour = false;

  std::string paint(Colour colour, std::string_view text) const {
    if (!hasColour) return std::string(text);
    return "\033[" + std::to_string(static_cast<int>(colour)) + 'm' + std::string(text) + "\033[0m";
  }

  TextTable::Layout layoutFor(const TableOptions& options) const {
    TextTable::Layout layout = TextTable::layoutFor(options, terminalWidth);
    layout.allRowsOption = "--row-limit all";
    layout.boldHeads = hasColour;
    return layout;
  }
};

}  // namespace autoprof
