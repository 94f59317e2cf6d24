#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "format/log_entries.h"
#include "format/shapes.h"

namespace autoprof {

/// Packs a call's arguments for the log: for each a word, then its dimensions or its value.
/// What does not fit is left out, and `overflowed` says so.
class ShapePacker {
 public:
  void clear() {
    size_ = 0;
    overflowed_ = false;
  }

  /// The site's name is the parameter's, and its file the parameter's type.
  void addParameter(SiteId parameter) {
    if (!hasRoomFor(1)) return;
    head_ = size_;
    words_[size_++] = parameter;
  }

  void addDims(const int64_t* dims, size_t count) {
    if (size_ == 0) addParameter(0);
    if (!hasRoomFor(count) || (words_[head_] & kHasValue)) return;
    words_[head_] = (words_[head_] | kHasDims) + (Word{count} << kCountShift);
    for (size_t i = 0; i < count; ++i) words_[size_ + i] = static_cast<Word>(dims[i]);
    size_ += static_cast<uint32_t>(count);
  }

  void addValue(int64_t value, bool isUnsigned) {
    if (size_ == 0) addParameter(0);
    if (!hasRoomFor(1) || (words_[head_] & (kHasDims | kHasValue))) return;
    words_[head_] |= kHasValue | (isUnsigned ? kIsUnsigned : 0) | Word{1} << kCountShift;
    words_[size_++] = static_cast<Word>(value);
  }

  std::string_view bytes() const {
    return {reinterpret_cast<const char*>(words_.data()), size_ * sizeof(Word)};
  }
  bool overflowed() const { return overflowed_; }

  static Shapes unpack(std::string_view bytes, const SiteLookup& sites);

 private:
  static constexpr Word kHasDims = Word{1} << 32U;
  static constexpr Word kHasValue = Word{1} << 33U;
  static constexpr Word kIsUnsigned = Word{1} << 34U;
  static constexpr unsigned kCountShift = 40;

  bool hasRoomFor(size_t words) {
    overflowed_ |= words > words_.size() - size_;
    return !overflowed_;
  }

  uint32_t size_ = 0;
  uint32_t head_ = 0;
  bool overflowed_ = false;
  std::array<Word, 256> words_;
};

}  // namespace autoprof
