// The insides of libautoprof_heap.so, which stands in front of whatever allocator comes next.
#pragma once

#include <dlfcn.h>

#include <atomic>

#include "sources/heap/cxx_library.h"
#include "sources/heap/hooks.h"

#define AUTOPROF_EXPORT __attribute__((visibility("default")))

namespace autoprof::heap {

extern std::atomic<const HeapHooks*> connectedHooks;

/// Null while nothing is tracked.
inline const HeapHooks* hooks() {
  return connectedHooks.load(std::memory_order_acquire);
}

/// `new` and `delete` may or may not go on to malloc and free, and must be reported once.
/// Set it after calling a hook, which may allocate too.
struct LastReport {
  const void* allocated;
  const void* deleting;
  bool failed;
};
extern __thread LastReport lastReport __attribute__((tls_model("initial-exec")));

/// The `new` that is under way, or zeros. It may round its size up before it calls malloc.
struct Asked {
  size_t size;
  size_t rounding;  ///< at most
};
extern __thread Asked asked __attribute__((tls_model("initial-exec")));

/// The next definition of a function. Others may call it before any constructor has run, so it is
/// looked up at its first call or as the library starts, whichever comes first.
template <const char* Symbol, class Function>
class Next;

template <const char* Symbol, class Result, class... Arguments>
class Next<Symbol, Result(Arguments...)> {
 public:
  static Result call(Arguments... arguments) {
    static_cast<void>(isLookedUpAtStart);
    return function.load(std::memory_order_relaxed)(arguments...);
  }

  static bool lookUp() {
    // Before glibc 2.34, dlsym itself calls calloc, and copes with a failure.
    static __thread volatile bool isLookingUp __attribute__((tls_model("initial-exec")));
    if (isLookingUp) return false;
    isLookingUp = true;
    if (void* next = dlsym(RTLD_NEXT, Symbol)) {
      function = reinterpret_cast<Pointer>(next);
    } else {
      // The first call takes the error, which is not the host's, and the second frees its text.
      dlerror();
      dlerror();
      function = bindAndCall;
      awaitCxxLibrary(bind);
    }
    isLookingUp = false;
    return true;
  }

 private:
  using Pointer = Result (*)(Arguments...);

  static Result lookUpAndCall(Arguments... arguments) {
    return lookUp() ? call(arguments...) : Result();
  }

  static void bind(void* library) { function = reinterpret_cast<Pointer>(dlsym(library, Symbol)); }

  static Result bindAndCall(Arguments... arguments) {
    bindCxxLibrary();
    return call(arguments...);
  }

  static inline std::atomic<Pointer> function{lookUpAndCall};
  /// A later first call could be under a lock of the runtime's, or in a forked child's exit.
  // NOLINTNEXTLINE(bugprone-throwing-static-initialization): dlsym does not throw.
  static inline const bool isLookedUpAtStart = lookUp();
};

}  // namespace autoprof::heap
