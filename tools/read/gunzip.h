#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

namespace autoprof {

constexpr std::string_view kGzipMagic = "\x1f\x8b";

/// Decompresses one member of a gzip file, with ISA-L or else zlib.
class Gunzip {
 public:
  enum class State { Going, Ended, Damaged };

  Gunzip();
  Gunzip(const Gunzip&) = delete;
  Gunzip& operator=(const Gunzip&) = delete;
  ~Gunzip();

  /// Takes what it can from the front of the input, and returns how many bytes it wrote.
  size_t decompress(std::string_view& input, char* output, size_t room);
  State state() const { return state_; }

 private:
  struct Stream;
  std::unique_ptr<Stream> stream_;
  State state_ = State::Going;
};

}  // namespace autoprof
