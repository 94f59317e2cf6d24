#include "write/text_table.h"

#include <algorithm>
#include <cmath>

#include "support/format.h"
#include "support/text.h"

namespace autoprof {
namespace {

constexpr size_t kColumnGap = 2;
constexpr size_t kNarrowestName = 24;

std::string withThreeDigits(double value, const char* unit) {
  return format("{:.{}f} {}", value, (value < 9.995) + (value < 99.95), unit);
}

}  // namespace

std::string formatDuration(Nanos duration) {
  if (duration < 1000) return format("{} ns", duration);
  auto value = static_cast<double>(duration) / 1000;
  const char* unit = "us";
  for (const char* larger : {"ms", "s"}) {
    if (value < 999.5) break;
    value /= 1000;
    unit = larger;
  }
  return withThreeDigits(value, unit);
}

std::string formatBytes(int64_t bytes) {
  double size = std::abs(static_cast<double>(bytes));
  if (size < 1024) return format("{} B", bytes);
  const char* unit = "B";
  for (const char* larger : {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"}) {
    if (size < 1023.5) break;
    size /= 1024;
    unit = larger;
  }
  return (bytes < 0 ? "-" : "") + withThreeDigits(size, unit);
}

std::string formatAmount(double amount) {
  double scaled = amount;
  for (const std::string_view prefix : {"", " k", " M", " G", " T", " P", " E"}) {
    if (std::abs(scaled) < 999.5) return format("{:.3g}{}", scaled, prefix);
    scaled /= 1000;
  }
  return format("{:.3g}", amount);
}

std::string formatPercent(Nanos part, Nanos whole) {
  const double share = whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0;
  return format("{:.1f}%", 100 * share);
}

TextTable::Layout TextTable::layoutFor(const TableOptions& options, size_t lineWidth) {
  // Demangled kernel names run to thousands of characters.
  constexpr size_t kFileLineWidth = 220;
  return {static_cast<size_t>(options.nameWidth), lineWidth > 0 ? lineWidth : kFileLineWidth,
          options.rowLimit < 0 ? SIZE_MAX : static_cast<size_t>(options.rowLimit)};
}

std::string TextTable::renderSection(const Layout& layout, size_t allRows) const {
  if (allRows == 0) return {};
  const size_t hidden = allRows - (rows_.size() - 1);
  return '\n' + render(layout) +
         (hidden > 0 ? format("... and {} more; {} shows all\n", hidden, layout.allRowsOption)
                     : "");
}

void TextTable::addRow(std::vector<std::string> cells) {
  cells.front() = printable(cells.front());
  rows_.push_back(std::move(cells));
}

std::string TextTable::render(const Layout& layout) const {
  std::vector<size_t> widths(rows_.front().size());
  for (const auto& row : rows_) {
    for (size_t i = 0; i < widths.size(); ++i)
      widths[i] = std::max(widths[i], characterCount(row[i]));
  }
  size_t figuresWidth = 0;
  for (size_t i = 1; i < widths.size(); ++i) figuresWidth += kColumnGap + widths[i];
  if (layout.nameWidth > 0) {
    widths[0] = std::min(widths[0], layout.nameWidth);
  } else if (layout.lineWidth > 0) {
    widths[0] = std::min(widths[0],
                         std::max(layout.lineWidth, figuresWidth + kNarrowestName) - figuresWidth);
  }

  std::vector<std::string> names;
  names.reserve(rows_.size());
  for (const auto& row : rows_) names.push_back(row[0]);
  names = shortenApart(names, widths[0]);

  std::string text;
  for (const auto& row : rows_) {
    const std::string& name = names[&row - rows_.data()];
    const bool isBold = layout.boldHeads && &row == &rows_.front();
    if (isBold) text += "\033[1m";
    text.append(name).append(widths[0] - std::min(widths[0], characterCount(name)), ' ');
    for (size_t i = 1; i < widths.size(); ++i) {
      text.append(kColumnGap + widths[i] - characterCount(row[i]), ' ').append(row[i]);
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += isBold ? "\033[0m\n" : "\n";
  }
  return text;
}

}  // namespace autoprof
