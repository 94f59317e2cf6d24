// The insides of libautoprof_heap.so, which stands in front of whatever allocator comes next.
#pragma once

#include <dlfcn.h>

#include <atomic>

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

/// The next definition of a function, looked up on first use: others may call before any
/// constructor has run.
template <const char* Symbol, class Function>
class Next;

template <const char* Symbol, class Result, class... Arguments>
class Next<Symbol, Result(Arguments...)> {
 public:
  static Result call(Arguments... arguments) {
    return function.load(std::memory_order_relaxed)(arguments...);
  }

 private:
  using Pointer = Result (*)(Arguments...);

  static Result lookUpAndCall(Arguments... arguments) {
    // Before glibc 2.34, dlsym itself calls calloc, and copes with a failure.
    static __thread volatile bool isLookingUp __attribute__((tls_model("initial-exec")));
    if (isLookingUp) return Result();
    isLookingUp = true;
    const auto found = reinterpret_cast<Pointer>(dlsym(RTLD_NEXT, Symbol));
    isLookingUp = false;
    function = found;
    return found(arguments...);
  }

  static inline std::atomic<Pointer> function{lookUpAndCall};
};

}  // namespace autoprof::heap
