// Shortens names for tables, so that they stay apart.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace autoprof {

/// Of UTF-8 text.
size_t characterCount(std::string_view text);

/// A demangled name that is longer than `width`, without its return type, parameters and
/// namespaces.
std::string briefName(std::string_view name, size_t width);

/// The same for the rows of one table. Names that would read the same stay whole.
std::vector<std::string> briefNames(const std::vector<std::string>& names, size_t width);

/// Cuts each name to `width` characters. Names that differ still do afterwards.
std::vector<std::string> shortenApart(const std::vector<std::string>& names, size_t width);

}  // namespace autoprof
