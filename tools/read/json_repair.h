#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace autoprof {

constexpr std::string_view kJsonSpace = " \t\r\n";

/// Whether a quote that no punctuation follows ends its string, as JSON has it.
/// With `AreTextInName`, an event's name also runs on until the event's next member.
enum class StrayQuotes : uint8_t { End, AreText, AreTextInName };

/// Mends what PyTorch writes that is not JSON: bare words such as `N/A` and `inf`, and strings with
/// control characters, quotes or backslashes as they are.
///
/// Returns how much of the text the first value takes, or 0 if that does not end in the text.
size_t repairJsonValue(std::string_view text, StrayQuotes quotes, std::string& repaired);

/// A Windows path that was not escaped may still be JSON, as `torch\nn\functional.py(9): relu` is.
/// Returns whether the name is such a Python frame, and then gives it as it was meant.
bool restoreBackslashes(std::string_view name, std::string& restored);

}  // namespace autoprof
