#include "html/source_lines.h"

#include <filesystem>
#include <fstream>

#include "support/modules.h"
#include "support/text.h"

namespace autoprof {
namespace {

/// A trace may name any path, and the page is made to be passed on.
bool isSourceFile(const std::string& path) {
  constexpr uintmax_t kLargest = uintmax_t{16} << 20U;
  std::error_code error;
  const std::filesystem::path file = std::filesystem::canonical(path, error);
  return matchesAnyGlob(
             {".c",   ".cc",  ".cpp", ".cxx", ".c++", ".cu", ".cuh", ".h",   ".hh", ".hpp",
              ".hxx", ".inc", ".inl", ".ipp", ".tcc", ".f",  ".f9?", ".f0?", ".s",  ".rs"},
             lowerCase(file.extension().native())) &&
         std::filesystem::file_size(file, error) <= kLargest;
}

}  // namespace

std::string_view SourceLines::at(const std::string& path, uint32_t line) {
  const auto [file, isNew] = files_.try_emplace(path);
  std::vector<std::string>& lines = file->second;
  if (isNew && isSourceFile(path) &&
      static_cast<Nanos>(modificationTime(path.c_str())) <= recordedAt_) {
    std::ifstream stream(path);
    for (std::string text; std::getline(stream, text);) lines.push_back(text);
  }
  return line > 0 && line <= lines.size() ? trim(lines[line - 1]) : std::string_view();
}

}  // namespace autoprof
