#include "support/checksum.h"

#ifdef AUTOPROF_HAS_ISAL
#include <isa-l/crc.h>
#else
#include <zlib.h>
#endif

namespace autoprof {

uint32_t checksum(std::string_view bytes, uint32_t before) {
  if (bytes.empty()) return before;
  const auto* data = reinterpret_cast<const unsigned char*>(bytes.data());
#ifdef AUTOPROF_HAS_ISAL
  return crc32_gzip_refl(before, data, bytes.size());
#else
  return static_cast<uint32_t>(crc32_z(before, data, bytes.size()));
#endif
}

}  // namespace autoprof
