// Paths as text. The runtime does not use <filesystem>, as libstdc++ 12 corrupts the heap when an
// allocation fails in `path::operator/=`.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

namespace autoprof {

/// What follows the last slash.
inline std::string_view fileNameOf(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

/// What precedes the last slash; "/" in the root, and "." if there is no slash.
inline std::string folderOf(std::string_view path) {
  const size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return std::string(path.substr(0, std::max<size_t>(slash, 1)));
}

}  // namespace autoprof
