#define FMT_HEADER_ONLY
// std::locale would add 400 KB to the runtime. The second macro replaces the first in fmt 11.
#define FMT_STATIC_THOUSANDS_SEPARATOR ','
#define FMT_USE_LOCALE 0

#include "support/format.h"

#include <fmt/format.h>

namespace autoprof {

std::string formatArguments(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

}  // namespace autoprof
