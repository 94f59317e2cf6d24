#include "write/gzip.h"

#include <array>
#include <cstdint>
#include <stdexcept>

#ifdef AUTOPROF_HAS_ISAL
#include <isa-l/igzip_lib.h>
#else
#include <zlib.h>
#endif

namespace autoprof {

#ifdef AUTOPROF_HAS_ISAL
struct GzipWriter::Stream {
  Stream() {
    isal_deflate_init(&state);
    state.gzip_flag = IGZIP_GZIP;
    state.level = 1;
    state.level_buf = workspace.data();
    state.level_buf_size = workspace.size();
  }

  /// Returns whether all of the input was taken, and, if it is the last, the file ended.
  bool deflate(bool isLast) {
    state.end_of_stream = isLast;
    if (isal_deflate(&state) != COMP_OK) throw std::runtime_error("ISA-L could not compress");
    return isLast ? state.internal_state.state == ZSTATE_END : state.avail_in == 0;
  }

  isal_zstream state{};
  std::array<uint8_t, ISAL_DEF_LVL1_DEFAULT> workspace{};
  std::array<uint8_t, size_t{256} * 1024> output{};
};
#else
struct GzipWriter::Stream {
  Stream() {
    constexpr int kGzipWindow = 15 + 16;
    if (deflateInit2(&state, 1, Z_DEFLATED, kGzipWindow, 8, Z_DEFAULT_STRATEGY) != Z_OK) {
      throw std::runtime_error("zlib could not start");
    }
  }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() { deflateEnd(&state); }

  bool deflate(bool isLast) {
    const int result = ::deflate(&state, isLast ? Z_FINISH : Z_NO_FLUSH);
    if (result == Z_STREAM_ERROR) throw std::runtime_error("zlib could not compress");
    return isLast ? result == Z_STREAM_END : state.avail_in == 0;
  }

  z_stream state{};
  std::array<uint8_t, size_t{256} * 1024> output{};
};
#endif

GzipWriter::GzipWriter(ByteWriter output)
    : output_(std::move(output)), stream_(std::make_unique<Stream>()) {
  stream_->state.next_out = stream_->output.data();
  stream_->state.avail_out = stream_->output.size();
}

GzipWriter::~GzipWriter() = default;

void GzipWriter::compress(std::string_view bytes, bool isLast) {
  auto& state = stream_->state;
  auto& output = stream_->output;
  state.next_in = reinterpret_cast<uint8_t*>(const_cast<char*>(bytes.data()));
  state.avail_in = static_cast<uint32_t>(bytes.size());
  for (bool done = false; !done;) {
    done = stream_->deflate(isLast);
    if (state.avail_out == 0 || (done && isLast)) {
      output_({reinterpret_cast<const char*>(output.data()), output.size() - state.avail_out});
      state.next_out = output.data();
      state.avail_out = output.size();
    }
  }
}

}  // namespace autoprof
