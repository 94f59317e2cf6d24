// JSON text, written faster than a general library does: a trace is millions of small objects.
#pragma once

#include <algorithm>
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
  void write(const Parts&... parts) {
    (append(parts), ...);
  }
  void flush();

 private:
  static constexpr size_t kLongestNumber = 32;

  void append(std::string_view text) {
    if (text.size() > room()) {
      appendAfterFlush(text);
      return;
    }
    cursor_ = std::copy(text.begin(), text.end(), cursor_);
  }
  template <class Integer, std::enable_if_t<std::is_integral_v<Integer>, int> = 0>
  void append(Integer value) {
    static_assert(sizeof(Integer) > 1, "write characters and booleans as strings");
    if (room() < kLongestNumber) flush();
    cursor_ = std::to_chars(cursor_, cursor_ + kLongestNumber, value).ptr;
  }
  void append(Micros time) {
    if (time.nanos < 0) append("-");
    const auto nanos = static_cast<uint64_t>(time.nanos < 0 ? -time.nanos : time.nanos);
    // Leaves room for the fraction too.
    append(nanos / 1000);
    const auto fraction = static_cast<unsigned>(nanos % 1000);
    const char digits[] = {'.', static_cast<char>('0' + fraction / 100),
                           static_cast<char>('0' + fraction / 10 % 10),
                           static_cast<char>('0' + fraction % 10)};
    std::memcpy(cursor_, digits, sizeof digits);
    cursor_ += sizeof digits;
  }
  /// Must be finite.
  void append(double value);
  void append(Quoted text) { append(jsonString(text.text)); }

  void appendAfterFlush(std::string_view text);
  size_t room() const { return static_cast<size_t>(end_ - cursor_); }

  ByteWriter output_;
  std::vector<char> buffer_;
  char* cursor_;
  char* end_;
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
