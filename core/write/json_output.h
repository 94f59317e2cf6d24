// JSON text, written faster than a general library does: a trace is millions of small objects.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "format/basics.h"
#include "write/gzip.h"

namespace autoprof {

/// A string literal for any bytes. Invalid UTF-8 becomes U+FFFD.
std::string jsonString(std::string_view text);
void appendJsonString(std::string& out, std::string_view text);

/// Marks a value for JsonOutput.
struct Quoted {
  std::string_view text;
};
struct Micros {
  Nanos nanos;
};

/// Buffers text for a ByteWriter. Plain strings are written as they are.
class JsonOutput {
 public:
  explicit JsonOutput(ByteWriter output);

  template <class... Parts>
  [[gnu::always_inline]] void write(const Parts&... parts) {
    // With the room made once, the cursor stays in a register for all parts.
    const size_t bytes = (mostBytesOf(parts) + ...);
    if (bytes > static_cast<size_t>(end_ - cursor_)) makeRoom(bytes);
    char* at = cursor_;
    ((at = put(at, parts)), ...);
    cursor_ = at;
  }
  void flush();

 private:
  static constexpr size_t kLongestNumber = 32;
  /// As in ".025", for each number below 1000.
  static const std::array<std::array<char, 4>, 1000> kFractions;

  [[gnu::always_inline]] static size_t mostBytesOf(std::string_view text) { return text.size(); }
  /// A control character takes six, as does a bad byte.
  static size_t mostBytesOf(Quoted text) { return 6 * text.text.size() + 2; }
  static size_t mostBytesOf(Micros /*time*/) { return kLongestNumber; }
  template <class Number, std::enable_if_t<std::is_arithmetic_v<Number>, int> = 0>
  static size_t mostBytesOf(Number /*value*/) {
    static_assert(sizeof(Number) > 1, "write characters and booleans as strings");
    return kLongestNumber;
  }

  [[gnu::always_inline]] static char* put(char* at, std::string_view text) {
    return std::copy_n(text.data(), text.size(), at);
  }
  static char* put(char* at, Quoted text) { return put(at, jsonString(text.text)); }
  /// It must be finite.
  static char* put(char* at, double value);
  template <class Integer, std::enable_if_t<std::is_integral_v<Integer>, int> = 0>
  static char* put(char* at, Integer value) {
    return std::to_chars(at, at + kLongestNumber, value).ptr;
  }

  [[gnu::always_inline]] char* put(char* at, Micros time) {
    const auto nanos = static_cast<uint64_t>(time.nanos);
    uint64_t rest = nanos - millisecond_;
    if (nanos < 1'000'000) {
      const auto small = static_cast<uint32_t>(nanos);
      return putFraction(put(at, small / 1000), small % 1000);
    }
    if (rest >= 1'000'000) {
      if (time.nanos < 0) return putNegative(at, time);
      rest = moveToMillisecond(nanos);
    }
    std::memcpy(at, millisecondText_.data(), millisecondText_.size());
    at += millisecondDigits_;
    std::memcpy(at, &kFractions[rest / 1000][1], 3);
    return putFraction(at + 3, rest % 1000);
  }
  static char* putFraction(char* at, uint64_t nanos) {
    std::memcpy(at, kFractions[nanos].data(), 4);
    return at + 4;
  }
  char* putNegative(char* at, Micros time);
  /// Returns the nanoseconds past it.
  uint64_t moveToMillisecond(uint64_t nanos);

  void makeRoom(size_t bytes);

  ByteWriter output_;
  std::vector<char> buffer_;
  char* cursor_;
  char* end_;

  /// Times mostly follow each other closely, so the digits that they share are made once.
  uint64_t millisecond_ = 0;
  std::array<char, 16> millisecondText_{};
  size_t millisecondDigits_ = 0;
};

template <class Items, class WriteItem>
void writeList(JsonOutput& out, std::string_view opening, const Items& items,
               std::string_view closing, WriteItem writeItem) {
  out.write(opening);
  std::string_view separator;
  for (const auto& item : items) {
    out.write(std::exchange(separator, ","));
    writeItem(item);
  }
  out.write(closing);
}

}  // namespace autoprof
