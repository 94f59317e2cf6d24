#include "html/page_data.h"

#include "write/names.h"

namespace autoprof {

std::string PageData::shortened(std::string_view text) {
  constexpr size_t kEachEnd = 400;
  if (text.size() <= 2 * kEachEnd) return std::string(text);
  const auto startOfCharacter = [&](size_t at) {
    for (int back = 0; back < 3 && (static_cast<unsigned char>(text[at]) & 0xC0U) == 0x80; ++back)
      --at;
    return at;
  };
  return std::string(text.substr(0, startOfCharacter(kEachEnd)))
      .append(" \u2026 ")
      .append(text.substr(startOfCharacter(text.size() - kEachEnd)));
}

void PageData::append(std::string_view json) {
  // Without a `<`, no name can end the script element or open a comment in it.
  for (const char character : json) {
    if (character == '<') {
      text_ += "\\u003c";
    } else {
      text_ += character;
    }
  }
}

void PageData::writeShortNames() {
  constexpr size_t kWidestName = 80;
  const std::vector<std::string> shortNames =
      shortenApart(briefNames({names_.begin(), names_.end()}, kWidestName), kWidestName);
  beginArray("shortNames");
  for (size_t index = 0; index < names_.size(); ++index) {
    if (shortNames[index] != names_[index]) tuple(index, shortNames[index]);
  }
  endArray();
}

std::string PageData::takeText() {
  shortTexts("names", names_);
  writeShortNames();
  finish();
  return std::move(text_);
}

}  // namespace autoprof
