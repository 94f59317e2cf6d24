#pragma once

#include <functional>
#include <memory>
#include <string_view>

namespace autoprof {

/// Where a stream of bytes goes. It may throw.
using ByteWriter = std::function<void(std::string_view)>;

/// Compresses for speed, with ISA-L or else zlib.
class GzipWriter {
 public:
  explicit GzipWriter(ByteWriter output);
  GzipWriter(const GzipWriter&) = delete;
  GzipWriter& operator=(const GzipWriter&) = delete;
  ~GzipWriter();

  void write(std::string_view bytes) { compress(bytes, false); }
  void finish() { compress({}, true); }

 private:
  struct Stream;
  void compress(std::string_view bytes, bool isLast);

  ByteWriter output_;
  std::unique_ptr<Stream> stream_;
};

}  // namespace autoprof
