#include "trace/json_output.h"

#include "support/format.h"
#include "support/text.h"

namespace autoprof {

std::string jsonString(std::string_view text) {
  std::string literal = "\"";
  literal.reserve(text.size() + 2);
  while (!text.empty()) {
    const char lead = text[0];
    const size_t length = lead >= ' ' && lead <= '~' ? 1 : utf8Length(text);
    if (length == 0) {
      literal += "\\ufffd";
    } else if (lead == '"' || lead == '\\') {
      literal += {'\\', lead};
    } else if (length == 1 && lead < ' ') {
      literal += format("\\u{:04x}", static_cast<unsigned>(lead));
    } else {
      literal += text.substr(0, length);
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  literal += '"';
  return literal;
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
  if (room() < kLongestNumber) flush();
  cursor_ = std::to_chars(cursor_, cursor_ + kLongestNumber, value).ptr;
}

}  // namespace autoprof
