#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace autoprof {

struct SourceLine {
  std::string function;
  std::string file;
  uint32_t line = 0;
};

/// Where the call that returns to this address was written: the innermost inlined function first.
/// Empty without debug information, and in a build without libbacktrace.
std::vector<SourceLine> sourceLinesOf(const void* returnAddress);

}  // namespace autoprof
