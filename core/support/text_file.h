// The encodings of the text files that autoprof reads.
//
// People write lists of rules, so those may be UTF-8 or UTF-16. Programs write traces and tokens,
// so those are UTF-8, although an editor may have put a byte-order mark before them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace autoprof {

constexpr std::string_view withoutByteOrderMark(std::string_view utf8) {
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  return utf8.substr(utf8.substr(0, kMark.size()) == kMark ? kMark.size() : 0);
}

// Only the plugin and the command are built with the two functions below. They use iconv, which
// calls the dynamic loader, and the runtime must not do that inside its host.

/// The file's text as UTF-8, with plain spaces, quotes and line ends in place of those that editors
/// and word processors write. Returns nothing if the bytes are not text.
std::optional<std::string> decodeTextFile(std::string_view bytes);

/// The text in the encoding of the file, so that it can be appended to it. Returns nothing if that
/// encoding cannot hold the text.
std::optional<std::string> encodeForTextFile(std::string_view text, std::string_view fileBytes);

}  // namespace autoprof
