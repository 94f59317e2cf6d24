// fmt's formatting, compiled once. The library is header-only here, so that a host's own version
// never meets it, and that would cost seconds in every file that used it directly.
#pragma once

#if __has_include(<fmt/base.h>)
#include <fmt/base.h>
#else
#include <fmt/core.h>
#endif

#include <string>

namespace autoprof {

std::string formatArguments(fmt::string_view pattern, fmt::format_args arguments);

template <class... Arguments>
std::string format(fmt::string_view pattern, const Arguments&... arguments) {
  return formatArguments(pattern, fmt::make_format_args(arguments...));
}

}  // namespace autoprof
