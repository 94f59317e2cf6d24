// Names for native code.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "support/elf_file.h"
#include "support/modules.h"

namespace autoprof {

/// The name as it is, unless it is a mangled C++ name.
std::string demangle(const char* name);

/// Names addresses by the symbol tables of the modules that are mapped at its first use.
class Symbolizer {
 public:
  struct Frame {
    std::string module;    ///< the file's name, without its folder
    std::string function;  ///< "module+0x1a2b" if the address has no symbol
  };

  Frame describe(const void* returnAddress);

 private:
  struct Functions {
    uint64_t loadBias = 0;
    ElfFile::SymbolTable table;  ///< only functions, by address
  };

  static Functions read(const Module& module);

  std::vector<Module> modules_;
  std::map<const Module*, Functions> functions_;
};

}  // namespace autoprof
