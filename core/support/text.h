// Small helpers for text that users typed.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace autoprof {

std::string_view trim(std::string_view text);
std::string lowerCase(std::string_view text);
std::string upperCase(std::string_view text);

inline std::string_view orEmpty(const char* text) {
  return text ? text : "";
}
inline bool startsWith(std::string_view text, std::string_view prefix) {
  return text.substr(0, prefix.size()) == prefix;
}
inline bool endsWith(std::string_view text, std::string_view suffix) {
  return text.size() >= suffix.size() && text.substr(text.size() - suffix.size()) == suffix;
}

/// The trimmed items between separators, without the empty ones.
std::vector<std::string_view> splitList(std::string_view text, char separator = ',');

/// A whole decimal number, with an optional sign and spaces around it.
std::optional<int64_t> parseInteger(std::string_view text);

/// Matches all of `text`, in any locale alike. `*` stands for any run of bytes, `?` for one, and
/// `[a-z]` for one in that range. Other brackets, and backslashes, stand for themselves.
bool matchesGlob(std::string_view glob, std::string_view text);
bool matchesAnyGlob(const std::vector<std::string>& globs, std::string_view text);

/// The candidate that is a few edits away or holds the word; empty if there is none.
std::string_view nearest(std::string_view word, const std::vector<std::string_view>& candidates);

/// The bytes in the well-formed UTF-8 character that starts `text`, or 0 if none does.
size_t utf8Length(std::string_view text);

/// The text with control bytes and invalid UTF-8 spelled as `\xNN`, for one line of a terminal.
std::string printable(std::string_view text);

/// The printable text in double quotes, shortened if it is long.
std::string quote(std::string_view text);

}  // namespace autoprof
