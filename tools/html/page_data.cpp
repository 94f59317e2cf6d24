#include "html/page_data.h"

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

std::string PageData::finish() {
  writeList("names", names_, [&](std::string_view name) { write(Quoted{shortened(name)}); });
  write("}");
  out_.flush();
  std::string escaped;
  escaped.reserve(text_.size());
  for (const char character : text_) {
    if (character == '<') {
      escaped += "\\u003c";
    } else {
      escaped += character;
    }
  }
  return escaped;
}

}  // namespace autoprof
