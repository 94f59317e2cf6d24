#pragma once

#include <string_view>

namespace autoprof {

/// 0.1 for "10%" or "10". Throws BadValue, which names the flag.
double parsePercent(std::string_view flag, std::string_view text);

}  // namespace autoprof
