#include "report/json_writer.h"

#include <algorithm>
#include <cstdlib>

#include "support/format.h"
#include "support/text.h"

namespace autoprof {

void JsonBuffer::Flush() {
  output_(text_);
  text_.clear();
}

std::string validUtf8(std::string_view text) {
  std::string valid;
  while (!text.empty()) {
    const size_t length = utf8Length(text);
    valid += length > 0 ? text.substr(0, length) : "\uFFFD";
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return valid;
}

std::string jsonNumber(double number) {
  return std::isfinite(number) ? format("{}", number) : "null";
}

std::string jsonMicroseconds(Nanos time) {
  return format("{}{}.{:03}", time < 0 ? "-" : "", std::abs(time / 1000), std::abs(time % 1000));
}

}  // namespace autoprof
