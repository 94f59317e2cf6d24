#include "support/source_lines.h"

#ifdef AUTOPROF_BACKTRACE_HEADER
#include AUTOPROF_BACKTRACE_HEADER

#include "support/symbols.h"
#endif

namespace autoprof {

std::vector<SourceLine> sourceLinesOf([[maybe_unused]] const void* returnAddress) {
  std::vector<SourceLine> lines;
#ifdef AUTOPROF_BACKTRACE_HEADER
  const auto ignoreError = [](void*, const char*, int) {};
  const auto addLine = [](void* found, uintptr_t, const char* file, int line,
                          const char* function) {
    if (file) {
      static_cast<std::vector<SourceLine>*>(found)->push_back(
          {function ? demangle(function) : "", file, static_cast<uint32_t>(line)});
    }
    return 0;
  };
  // libbacktrace cannot free a state, so there is one. It knows the libraries loaded by now.
  static backtrace_state* state = backtrace_create_state(nullptr, 1, ignoreError, nullptr);
  if (state) {
    const uintptr_t call = reinterpret_cast<uintptr_t>(returnAddress) - 1;
    backtrace_pcinfo(state, call, addLine, ignoreError, &lines);
  }
#endif
  return lines;
}

}  // namespace autoprof
