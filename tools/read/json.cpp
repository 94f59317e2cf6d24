#include "read/json.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "support/text.h"
#include "write/json_output.h"

namespace autoprof {
namespace {

bool isDigit(char c) {
  return c >= '0' && c <= '9';
}

std::string_view takeDigits(std::string_view& text) {
  size_t count = 0;
  while (count < text.size() && isDigit(text[count])) ++count;
  const std::string_view digits = text.substr(0, count);
  text.remove_prefix(count);
  return digits;
}

bool take(std::string_view& text, char wanted) {
  const bool found = !text.empty() && text[0] == wanted;
  text.remove_prefix(found);
  return found;
}

}  // namespace

const Json kJsonNull;

std::optional<int64_t> Json::scaled(int exponent) const {
  constexpr int64_t kLargestExponent = 400;
  std::string_view rest = text;
  const bool isNegative = take(rest, '-');
  const std::string_view whole = takeDigits(rest);
  const std::string_view fraction = take(rest, '.') ? takeDigits(rest) : "";
  if (take(rest, 'e') || take(rest, 'E')) {
    const std::optional<int64_t> written = parseInteger(std::exchange(rest, {}));
    if (!written) return std::nullopt;
    exponent += static_cast<int>(std::clamp(*written, -kLargestExponent, kLargestExponent));
  }
  if (whole.empty() || !rest.empty()) return std::nullopt;

  // The digits that are wanted, with zeros for those that are missing, and the next one to round.
  int64_t wanted = static_cast<int64_t>(whole.size()) + exponent;
  int64_t value = 0;
  for (const std::string_view digits : {whole, fraction}) {
    for (const char digit : digits) {
      if (wanted > 0 && value >= kLargestNumber / 10) return std::nullopt;
      if (wanted > 0) value = value * 10 + (digit - '0');
      if (wanted-- == 0) value += digit >= '5';
    }
  }
  for (; wanted > 0; --wanted) {
    if (value >= kLargestNumber / 10) return std::nullopt;
    value *= 10;
  }
  return isNegative ? -value : value;
}

std::optional<double> Json::real() const {
  double value = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || stop != text.data() + text.size()) return std::nullopt;
  return value;
}

void appendJson(std::string& out, const Json& value) {
  switch (value.kind) {
    case Json::Kind::Null:
      out += "null";
      return;
    case Json::Kind::Boolean:
    case Json::Kind::Number:
      out += value.text;
      return;
    case Json::Kind::String:
      appendJsonString(out, value.text);
      return;
    case Json::Kind::Array:
    case Json::Kind::Object:
      break;
  }
  const bool isObject = value.kind == Json::Kind::Object;
  out += isObject ? '{' : '[';
  std::string_view separator;
  for (const Json& member : value) {
    out += std::exchange(separator, ",");
    if (isObject) {
      appendJsonString(out, member.key);
      out += ':';
    }
    appendJson(out, member);
  }
  out += isObject ? '}' : ']';
}

}  // namespace autoprof
