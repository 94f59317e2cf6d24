// Names for native code.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace autoprof {

/// The name as it is, unless it is a mangled C++ name.
std::string demangle(const char* name);

bool hasSection(const std::string& path, std::string_view name);

/// Reads modules' symbol tables, because dladdr knows only the functions that they export.
class Symbolizer {
 public:
  struct Frame {
    std::string module;    ///< the file's name, without its folder
    std::string function;  ///< "module+0x1a2b" if the address has no symbol
  };

  Frame describe(const void* returnAddress);

 private:
  struct Symbol {
    uint64_t start = 0;
    uint64_t size = 0;
    uint32_t nameOffset = 0;
  };
  struct Table {
    std::vector<Symbol> functions;  ///< by start
    std::string names;
  };

  static Table read(const std::string& path);

  std::map<std::string, Table> tables_;
};

}  // namespace autoprof
