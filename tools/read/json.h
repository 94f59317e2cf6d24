// One parsed JSON value. Numbers stay text, as a time in nanoseconds does not fit a double.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "format/basics.h"
#include "support/text.h"

namespace autoprof {

/// A node in an array that holds a whole value in the order of its text. Asking for what is absent
/// or of another kind gives null, or nothing.
struct Json {
  enum class Kind : uint8_t { Null, Boolean, Number, String, Array, Object };

  class Iterator {
   public:
    explicit Iterator(const Json* node) : node_(node) {}
    const Json& operator*() const { return *node_; }
    void operator++() { node_ += node_->size; }
    bool operator!=(Iterator other) const { return node_ != other.node_; }

   private:
    const Json* node_;
  };

  std::string_view key;   ///< in an object
  std::string_view text;  ///< of a boolean, a number or a string
  uint32_t size = 1;      ///< in nodes, with those inside it
  Kind kind = Kind::Null;

  Iterator begin() const { return Iterator(this + 1); }
  Iterator end() const { return Iterator(this + size); }
  const Json& operator[](std::string_view wanted) const;

  /// The text of a pid or a tid, the same for 5, 5.0 and "5".
  std::string_view identifier() const {
    return kind == Kind::Number && endsWith(text, ".0") ? text.substr(0, text.size() - 2) : text;
  }
  bool isNull() const { return kind == Kind::Null; }
  bool isTrue() const { return text == "true"; }
  /// These also take a number in a string.
  std::optional<int64_t> integer() const { return scaled(0); }
  std::optional<Nanos> microsAsNanos() const { return scaled(3); }
  std::optional<double> real() const;
  /// The number times a power of ten, rounded, if its size is then at most kLargestNumber.
  std::optional<int64_t> scaled(int exponent) const;

  /// Low enough that two may be added.
  static constexpr int64_t kLargestNumber = 4'600'000'000'000'000'000;
};

extern const Json kJsonNull;

inline const Json& Json::operator[](std::string_view wanted) const {
  for (const Json& member : *this) {
    if (member.key == wanted) return member;
  }
  return kJsonNull;
}

/// Appends the value as strict JSON.
void appendJson(std::string& out, const Json& value);

}  // namespace autoprof
