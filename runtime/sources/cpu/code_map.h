#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "format/cpu_records.h"
#include "support/modules.h"

namespace autoprof::cpu {

/// Knows which module each address of code is in, while modules come and go.
class CodeMap {
 public:
  /// Takes the process's mappings as they are now.
  void refresh();
  /// It replaces those that it overlaps.
  void add(CodeMapping mapping);

  bool contains(uint64_t address) { return find(address) != nullptr; }
  /// For an address one past the place, as a return address is.
  CodeAddress encode(uint64_t address);

 private:
  struct Entry {
    CodeMapping mapping;
    Nanos seenAt = 0;  ///< Unix time
    /// That of the mapping's start. The file is read for it only when a sample falls there.
    std::optional<CodeAddress> start{};
  };

  Entry* find(uint64_t address);
  static CodeAddress describe(const Entry& entry);

  std::map<uint64_t, Entry> entries_;  ///< by end
};

}  // namespace autoprof::cpu
