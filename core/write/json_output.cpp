#include "write/json_output.h"

#include "support/format.h"
#include "support/text.h"

namespace autoprof {

std::string jsonString(std::string_view text) {
  std::string literal;
  appendJsonString(literal, text);
  return literal;
}

void appendJsonString(std::string& out, std::string_view text) {
  const auto isPlain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  out += '"';
  while (!text.empty()) {
    const char lead = text[0];
    const size_t length = isPlain(lead)
                              ? std::find_if_not(text.begin(), text.end(), isPlain) - text.begin()
                              : utf8Length(text);
    if (length == 0) {
      out += "\\ufffd";
    } else if (lead == '"' || lead == '\\') {
      out += {'\\', lead};
    } else if (length == 1 && lead < ' ') {
      out += format("\\u{:04x}", static_cast<unsigned>(lead));
    } else {
      out += text.substr(0, length);
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  out += '"';
}

JsonOutput::JsonOutput(ByteWriter output)
    : output_(std::move(output)),
      buffer_(size_t{256} * 1024),
      cursor_(buffer_.data()),
      end_(cursor_ + buffer_.size()) {}

void JsonOutput::flush() {
  output_({buffer_.data(), static_cast<size_t>(cursor_ - buffer_.data())});
  cursor_ = buffer_.data();
}

void JsonOutput::appendAfterFlush(std::string_view text) {
  flush();
  if (text.size() > room()) {
    output_(text);
  } else {
    append(text);
  }
}

void JsonOutput::append(double value) {
  append(format("{}", value));
}

}  // namespace autoprof
