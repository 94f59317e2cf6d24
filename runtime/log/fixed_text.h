#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace autoprof {

/// The start of a text, kept without allocating.
template <size_t Capacity>
class FixedText {
 public:
  /// Returns whether all of it fits.
  bool assign(std::string_view text) {
    size_ = static_cast<uint16_t>(text.copy(bytes_.data(), Capacity));
    return size_ == text.size();
  }
  void clear() { size_ = 0; }
  std::string_view view() const { return {bytes_.data(), size_}; }

 private:
  uint16_t size_ = 0;
  std::array<char, Capacity> bytes_;
};

}  // namespace autoprof
