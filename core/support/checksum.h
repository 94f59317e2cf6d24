#pragma once

#include <cstdint>
#include <string_view>

namespace autoprof {

/// The CRC-32 that gzip uses, going on from that of the bytes before. Async-signal-safe.
uint32_t checksum(std::string_view bytes, uint32_t before = 0);

}  // namespace autoprof
