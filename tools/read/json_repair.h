#pragma once

#include <string>
#include <string_view>

namespace autoprof {

constexpr std::string_view kJsonSpace = " \t\r\n";

/// Mends what PyTorch writes that is not JSON: bare words such as `N/A` and `inf`, and strings with
/// control characters, quotes or backslashes as they are.
///
/// Returns how much of the text the first value takes, or 0 if that does not end in the text.
size_t repairJsonValue(std::string_view text, std::string& repaired);

}  // namespace autoprof
