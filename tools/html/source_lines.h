#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "format/basics.h"

namespace autoprof {

/// Reads lines of the source files that samples name.
class SourceLines {
 public:
  /// A file that has changed since that time would show the wrong lines, so it has none.
  explicit SourceLines(Nanos recordedAt) : recordedAt_(recordedAt) {}

  /// Without its indentation. Empty if it is not there.
  std::string_view at(const std::string& path, uint32_t line);

 private:
  Nanos recordedAt_;
  std::map<std::string, std::vector<std::string>> files_;
};

}  // namespace autoprof
