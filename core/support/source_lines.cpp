#include "support/source_lines.h"

#ifdef AUTOPROF_BACKTRACE_HEADER
#include AUTOPROF_BACKTRACE_HEADER

#include <link.h>

#include <atomic>
#include <utility>

#include "support/files.h"
#include "support/symbols.h"

namespace {
thread_local bool isInLibbacktrace = false;
}  // namespace

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): the linker's name.
extern "C" [[gnu::weak]] decltype(dl_iterate_phdr) __real_dl_iterate_phdr;

// The linker's --wrap sends libbacktrace's call here, so that it never takes the loader's lock. It
// reads only a module's name and load bias, and takes an empty name for the executable.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): the linker's name.
extern "C" int __wrap_dl_iterate_phdr(int (*visit)(dl_phdr_info*, size_t, void*), void* data) try {
  using namespace autoprof;
  // With -static-libgcc, the unwinder of exceptions comes here too.
  if (!std::exchange(isInLibbacktrace, false)) return __real_dl_iterate_phdr(visit, data);
  const std::string executable = canonicalPath("/proc/self/exe");
  for (const Module& module : mappedModules()) {
    const auto firstAddress = ElfFile(module.path).firstAddress();
    if (!firstAddress) continue;
    dl_phdr_info info{};
    info.dlpi_name = module.path == executable ? "" : module.path.c_str();
    info.dlpi_addr = module.start - *firstAddress;
    if (const int result = visit(&info, sizeof info, data)) return result;
  }
  return 0;
} catch (const std::bad_alloc&) {
  return 0;
}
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
  // Not a guarded static: a fork in the middle of its initialisation would hang the child.
  static std::atomic<backtrace_state*> state{nullptr};
  if (!state) state = backtrace_create_state(nullptr, 1, ignoreError, nullptr);
  if (state) {
    const uintptr_t call = reinterpret_cast<uintptr_t>(returnAddress) - 1;
    isInLibbacktrace = true;
    backtrace_pcinfo(state, call, addLine, ignoreError, &lines);
    isInLibbacktrace = false;
  }
#endif
  return lines;
}

}  // namespace autoprof
