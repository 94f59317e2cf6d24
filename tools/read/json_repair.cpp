#include "read/json_repair.h"

#include <algorithm>
#include <charconv>

#include "support/format.h"

namespace autoprof {
namespace {

constexpr size_t kNotFound = std::string_view::npos;
constexpr size_t kUnitLength = 6;

/// The UTF-16 unit that the text starts with as `\uXXXX`, or -1.
int escapedUnit(std::string_view text) {
  if (text.size() < kUnitLength || text[0] != '\\' || text[1] != 'u') return -1;
  unsigned unit = 0;
  const char* last = text.data() + kUnitLength;
  return std::from_chars(text.data() + 2, last, unit, 16).ptr == last ? static_cast<int>(unit) : -1;
}

/// The length of the valid escape that the text starts with, or 0.
size_t escapeLength(std::string_view text) {
  if (text.size() > 1 && std::string_view(R"("\/bfnrt)").find(text[1]) != kNotFound) return 2;
  const int unit = escapedUnit(text);
  if (unit < 0xD800 || unit > 0xDBFF) return unit < 0 ? 0 : kUnitLength;
  const int low = escapedUnit(text.substr(kUnitLength));
  return low >= 0xDC00 && low <= 0xDFFF ? 2 * kUnitLength : 0;
}

/// Whether a quote with this after it ends a string, rather than being a part of one.
bool endsString(std::string_view after) {
  const size_t next = after.find_first_not_of(kJsonSpace);
  return next == kNotFound || std::string_view(",:]}").find(after[next]) != kNotFound;
}

/// Returns the position after the string that starts at `i`.
size_t repairString(std::string_view text, size_t i, StrayQuotes quotes, std::string& repaired) {
  repaired += text[i++];
  for (; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"' && (quotes == StrayQuotes::End || endsString(text.substr(i + 1)))) {
      repaired += c;
      return i + 1;
    }
    if (const size_t length = c == '\\' ? escapeLength(text.substr(i)) : 0) {
      repaired += text.substr(i, length);
      i += length - 1;
    } else if (c == '"' || c == '\\') {
      repaired += {'\\', c};
    } else if (static_cast<unsigned char>(c) < ' ') {
      repaired += format("\\u{:04x}", static_cast<unsigned>(c));
    } else {
      repaired += c;
    }
  }
  return i;
}

/// Returns the position after the word, which becomes a string unless JSON knows it.
size_t repairWord(std::string_view text, size_t i, std::string& repaired) {
  const size_t end = std::min(text.find_first_of(" \t\r\n,:[]{}\"", i), text.size());
  const std::string_view word = text.substr(i, end - i);
  double number = 0;
  const auto [stop, error] = std::from_chars(word.data(), word.data() + word.size(), number);
  const bool isNumber = error == std::errc() && stop == word.data() + word.size() &&
                        word.back() >= '0' && word.back() <= '9';
  if (isNumber || word == "true" || word == "false" || word == "null") {
    repaired += word;
  } else {
    repaired.append("\"").append(word).append("\"");
  }
  return end;
}

}  // namespace

size_t repairJsonValue(std::string_view text, StrayQuotes quotes, std::string& repaired) {
  repaired.clear();
  int64_t depth = 0;
  for (size_t i = 0; i < text.size();) {
    const char c = text[i];
    const bool opens = c == '[' || c == '{';
    const bool closes = c == ']' || c == '}';
    if (c == '"') {
      i = repairString(text, i, quotes, repaired);
    } else if (opens || closes || c == ',' || c == ':' || kJsonSpace.find(c) != kNotFound) {
      depth += opens - closes;
      repaired += text[i++];
    } else {
      i = repairWord(text, i, repaired);
    }
    // A string or a word may go on in text that is yet to come.
    if (depth <= 0 && (closes || text.find_first_not_of(kJsonSpace, i) != kNotFound)) return i;
  }
  return 0;
}

}  // namespace autoprof
