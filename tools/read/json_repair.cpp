#include "read/json_repair.h"

#include <algorithm>
#include <charconv>

#include "support/format.h"
#include "support/text.h"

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

/// Takes the characters off the text, with any space before each, if it starts with them.
bool takeSpaced(std::string_view& text, std::string_view characters) {
  for (const char wanted : characters) {
    text.remove_prefix(std::min(text.find_first_not_of(kJsonSpace), text.size()));
    if (text.empty() || text[0] != wanted) return false;
    text.remove_prefix(1);
  }
  return true;
}

bool startsEventMember(std::string_view text) {
  if (!takeSpaced(text, ",\"")) return false;
  const std::initializer_list<std::string_view> keys = {"pid\"", "tid\"", "ts\"",  "dur\"",
                                                        "ph\"",  "cat\"", "args\""};
  return std::any_of(keys.begin(), keys.end(), [&](std::string_view key) {
    std::string_view rest = text;
    return takeSpaced(rest, key) && takeSpaced(rest, ":");
  });
}

/// The position of the quote before the event's next member, unless the next event comes first.
size_t endOfName(std::string_view text, size_t i) {
  while ((i = text.find_first_of("\"}", i + 1)) != kNotFound) {
    std::string_view after = text.substr(i + 1);
    if (text[i] == '"' && startsEventMember(after)) return i;
    if (text[i] == '}' && takeSpaced(after, ",{\"")) break;
  }
  return kNotFound;
}

/// The position of the quote that ends the string which starts at `i`, or else the text's size.
size_t endOfString(std::string_view text, size_t i, StrayQuotes quotes) {
  for (++i; i < text.size(); ++i) {
    if (text[i] == '"' && (quotes == StrayQuotes::End || endsString(text.substr(i + 1)))) break;
    if (text[i] == '\\') i += std::max<size_t>(escapeLength(text.substr(i)), 1) - 1;
  }
  return i;
}

/// One backslash that starts no escape shows that the writer escaped nothing.
bool isEscaped(std::string_view content) {
  for (size_t i = 0; (i = content.find('\\', i)) != kNotFound; i += 2) {
    if (escapeLength(content.substr(i)) == 0 && escapedUnit(content.substr(i)) < 0) return false;
  }
  return true;
}

void appendEscaped(std::string_view content, std::string& repaired) {
  const bool keepsEscapes = isEscaped(content);
  for (size_t i = 0; i < content.size(); ++i) {
    const char c = content[i];
    if (const size_t length = c == '\\' && keepsEscapes ? escapeLength(content.substr(i)) : 0) {
      repaired += content.substr(i, length);
      i += length - 1;
    } else if (c == '"' || c == '\\') {
      repaired += {'\\', c};
    } else if (static_cast<unsigned char>(c) < ' ') {
      repaired += format("\\u{:04x}", static_cast<unsigned>(c));
    } else {
      repaired += c;
    }
  }
}

bool followsNameKey(std::string_view before) {
  before = before.substr(0, before.find_last_not_of(kJsonSpace) + 1);
  return endsWith(before, R"("name":)");
}

/// Returns the position after the string that starts at `i`.
size_t repairString(std::string_view text, size_t i, StrayQuotes quotes, std::string& repaired) {
  size_t end = kNotFound;
  if (quotes == StrayQuotes::AreTextInName && followsNameKey(repaired)) end = endOfName(text, i);
  if (end == kNotFound) end = endOfString(text, i, quotes);
  repaired += '"';
  appendEscaped(text.substr(i + 1, end - i - 1), repaired);
  repaired += '"';
  return std::min(end + 1, text.size());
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
      const bool isInner = depth != 1 && quotes == StrayQuotes::AreTextInName;
      i = repairString(text, i, isInner ? StrayQuotes::AreText : quotes, repaired);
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

bool restoreBackslashes(std::string_view name, std::string& restored) {
  constexpr std::string_view kControls = "\b\f\n\r\t";
  constexpr std::string_view kLetters = "bfnrt";
  const size_t ending = name.find(".py(");
  if (ending == kNotFound) return false;
  const std::string_view path = name.substr(0, ending);
  if (std::none_of(path.begin(), path.end(), [](unsigned char c) { return c < ' '; })) return false;
  restored.clear();
  for (const char c : path) {
    const size_t control = kControls.find(c);
    control == kNotFound ? restored += c : restored += {'\\', kLetters[control]};
  }
  restored += name.substr(ending);
  return true;
}

}  // namespace autoprof
