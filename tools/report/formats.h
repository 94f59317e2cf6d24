#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace autoprof {

/// The format that `--format` names, or else that the ending of `-o` does, or else "text".
/// Throws if it is not one of `known`.
std::string chooseFormat(std::string_view typed, const std::string& outputPath,
                         const std::vector<std::string_view>& known);

}  // namespace autoprof
