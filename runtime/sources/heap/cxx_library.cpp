#include "sources/heap/cxx_library.h"

#include <dlfcn.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>

namespace autoprof::heap {
namespace {

// There are 20 forms of `new` and `delete`.
std::array<Binder, 32> binders;

}  // namespace

void awaitCxxLibrary(Binder binder) {
  for (Binder& slot : binders) {
    if (!slot || slot == binder) {
      slot = binder;
      return;
    }
  }
}

void bindCxxLibrary() {
  const int error = errno;
  // By its soname this is the caller's own copy, which is loaded by now.
  void* library = dlopen("libstdc++.so.6", RTLD_LAZY);
  if (!library) library = dlopen("libc++.so.1", RTLD_LAZY);
  if (!library) {
    // No allocator is left to hand the call to.
    std::fputs("autoprof: libautoprof_heap.so needs libstdc++.so.6; install it\n", stderr);
    std::abort();
  }
  for (const Binder binder : binders) {
    if (binder) binder(library);
  }
  errno = error;
}

}  // namespace autoprof::heap
