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

const std::array<std::array<char, 4>, 1000> JsonOutput::kFractions = []() constexpr noexcept {
  std::array<std::array<char, 4>, 1000> fractions{};
  const auto digit = [](size_t number) noexcept { return static_cast<char>('0' + number % 10); };
  for (size_t i = 0; i < fractions.size(); ++i) {
    fractions[i] = {'.', digit(i / 100), digit(i / 10), digit(i)};
  }
  return fractions;
}();

JsonOutput::JsonOutput(ByteWriter output)
    : output_(std::move(output)),
      buffer_(size_t{256} * 1024),
      cursor_(buffer_.data()),
      end_(cursor_ + buffer_.size()) {}

void JsonOutput::flush() {
  output_({buffer_.data(), static_cast<size_t>(cursor_ - buffer_.data())});
  cursor_ = buffer_.data();
}

void JsonOutput::makeRoom(size_t bytes) {
  flush();
  if (bytes <= buffer_.size()) return;
  buffer_.resize(bytes);
  cursor_ = buffer_.data();
  end_ = cursor_ + buffer_.size();
}

char* JsonOutput::put(char* at, double value) {
  return put(at, format("{}", value));
}

char* JsonOutput::putNegative(char* at, Micros time) {
  *at = '-';
  return put(at + 1, Micros{-std::max(time.nanos, -INT64_MAX)});
}

uint64_t JsonOutput::moveToMillisecond(uint64_t nanos) {
  const uint64_t millis = nanos / 1'000'000;
  millisecond_ = millis * 1'000'000;
  char* text = millisecondText_.data();
  millisecondDigits_ = std::to_chars(text, text + millisecondText_.size(), millis).ptr - text;
  return nanos - millisecond_;
}

}  // namespace autoprof
