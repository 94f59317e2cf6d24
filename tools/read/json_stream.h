#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "read/input.h"
#include "read/json.h"

namespace autoprof {

/// Reads JSON of any size, one value at a time. The caller steps through the outer punctuation.
class JsonStream {
 public:
  /// Limits of one value. Past them, `value` throws std::runtime_error.
  static constexpr size_t kDeepestNesting = 128;
  static constexpr size_t kLargestValue = size_t{16} << 20U;
  static constexpr size_t kMostNodes = 2'000'000;

  static constexpr int kEnd = -1;

  explicit JsonStream(Input& input);
  JsonStream(const JsonStream&) = delete;
  JsonStream& operator=(const JsonStream&) = delete;
  ~JsonStream();

  /// The next byte that is not a space, or kEnd.
  int peek();
  bool take(char wanted);
  /// The next value, valid until the next call of any function here. If it is past repair or the
  /// input ends inside it, it is skipped and the result is null.
  const Json* value();

  /// In the text, after decompression.
  uint64_t position() const { return discarded_ + next_; }

 private:
  class Parser;

  bool refill();
  const Json* repairedValue();

  Input& input_;
  std::unique_ptr<Parser> parser_;
  /// Parsing overwrites its text, and a value that fails must be tried again, so there are two.
  std::vector<char> text_;
  std::vector<char> scratch_;
  std::string repaired_;
  size_t next_ = 0;
  size_t end_ = 0;
  uint64_t discarded_ = 0;
  bool hasEnded_ = false;
};

}  // namespace autoprof
