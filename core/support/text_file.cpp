#include "support/text_file.h"

#include <iconv.h>

#include <cstdint>
#include <utility>

namespace autoprof {
namespace {

constexpr const char* kUtf8 = "UTF-8";

const char* encodingOf(std::string_view fileBytes) {
  const std::string_view mark = fileBytes.substr(0, 2);
  if (mark == "\xFF\xFE") return "UTF-16LE";
  return mark == "\xFE\xFF" ? "UTF-16BE" : kUtf8;
}

std::optional<std::string> transcode(std::string input, const std::string& from,
                                     const std::string& to) {
  // UTF-8 is not validated, so that a comment in a legacy code page does no harm.
  if (from == to) return input;
  iconv_t converter = iconv_open(to.c_str(), from.c_str());
  if (reinterpret_cast<intptr_t>(converter) == -1) return std::nullopt;
  // Between UTF-8 and UTF-16, no character grows to more than twice its size.
  std::string output(2 * input.size(), '\0');
  char* source = input.data();
  char* target = output.data();
  size_t unread = input.size();
  size_t room = output.size();
  iconv(converter, &source, &unread, &target, &room);
  iconv_close(converter);
  if (unread > 0) return std::nullopt;
  output.resize(output.size() - room);
  return output;
}

}  // namespace

std::optional<std::string> decodeTextFile(std::string_view bytes) {
  std::optional<std::string> text = transcode(std::string(bytes), encodingOf(bytes), kUtf8);
  if (!text || text->find('\0') != std::string::npos) return std::nullopt;
  constexpr std::pair<std::string_view, std::string_view> kReplacements[] = {
      {"\r\n", "\n"}, {"\r", "\n"},    {"\t", " "},      {"\x1a", ""},    {"\uFEFF", ""},
      {"\u200B", ""}, {"\u00A0", " "}, {"\u201C", "\""}, {"\u201D", "\""}};
  for (const auto& [from, to] : kReplacements) {
    for (size_t at = 0; (at = text->find(from, at)) != std::string::npos; at += to.size())
      text->replace(at, from.size(), to);
  }
  return text;
}

std::optional<std::string> encodeForTextFile(std::string_view text, std::string_view fileBytes) {
  return transcode(std::string(text), kUtf8, encodingOf(fileBytes));
}

}  // namespace autoprof
