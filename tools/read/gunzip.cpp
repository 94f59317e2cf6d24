#include "read/gunzip.h"

#include <cstdint>
#include <stdexcept>

#ifdef AUTOPROF_HAS_ISAL
#include <isa-l/igzip_lib.h>
#else
#include <zlib.h>
#endif

namespace autoprof {

#ifdef AUTOPROF_HAS_ISAL
struct Gunzip::Stream {
  Stream() {
    isal_inflate_init(&state);
    state.crc_flag = ISAL_GZIP;
  }

  State inflate() {
    if (isal_inflate(&state) < 0) return State::Damaged;
    return state.block_state == ISAL_BLOCK_FINISH ? State::Ended : State::Going;
  }

  inflate_state state{};
};
#else
struct Gunzip::Stream {
  Stream() {
    constexpr int kGzipWindow = 15 + 16;
    if (inflateInit2(&state, kGzipWindow) != Z_OK) throw std::runtime_error("zlib could not start");
  }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() { inflateEnd(&state); }

  State inflate() {
    const int result = ::inflate(&state, Z_NO_FLUSH);
    if (result == Z_STREAM_END) return State::Ended;
    return result == Z_OK || result == Z_BUF_ERROR ? State::Going : State::Damaged;
  }

  z_stream state{};
};
#endif

Gunzip::Gunzip() : stream_(std::make_unique<Stream>()) {}

Gunzip::~Gunzip() = default;

size_t Gunzip::decompress(std::string_view& input, char* output, size_t room) {
  auto& stream = stream_->state;
  stream.next_in = reinterpret_cast<uint8_t*>(const_cast<char*>(input.data()));
  stream.avail_in = static_cast<uint32_t>(input.size());
  stream.next_out = reinterpret_cast<uint8_t*>(output);
  stream.avail_out = static_cast<uint32_t>(room);
  state_ = stream_->inflate();
  input.remove_prefix(input.size() - stream.avail_in);
  return room - stream.avail_out;
}

}  // namespace autoprof
