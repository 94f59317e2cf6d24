// Allocators such as jemalloc define these themselves, and then malloc never sees the call.
#include <new>
#include <utility>

#include "sources/heap/finally.h"
#include "sources/heap/interposer.h"

namespace autoprof::heap {
namespace {

Asked askedFor(size_t size, std::nothrow_t /*tag*/ = std::nothrow_t()) {
  return {size, size == 0 ? 1U : 0U};
}

Asked askedFor(size_t size, std::align_val_t alignment, std::nothrow_t /*tag*/ = std::nothrow_t()) {
  return {size, static_cast<size_t>(alignment)};
}

template <class Body, class Cleanup>
void tryFinally(const Body& body, const Cleanup& cleanup) {
  using Both = std::pair<const Body&, const Cleanup&>;
  Both both(body, cleanup);
  autoprofTryFinally([](void* context) { static_cast<Both*>(context)->first(); },
                     [](void* context) { static_cast<Both*>(context)->second(); }, &both);
}

template <const char* Symbol, class... Extras>
[[gnu::noinline]] void* newAndReport(const HeapHooks& to, size_t size, Extras... extras) {
  // Calls nest, as one form of `new` calls another, and a new-handler may call any.
  const Asked outer = std::exchange(asked, askedFor(size, extras...));
  lastReport.allocated = nullptr;
  lastReport.failed = false;
  void* block = nullptr;
  const auto allocate = [&] {
    block = Next<Symbol, void*(size_t, Extras...)>::call(size, extras...);
  };
  tryFinally(allocate, [&] {
    if (!block) {
      if (!lastReport.failed) to.failed(size);
      lastReport.failed = true;
    }
    asked = outer;
  });
  if (block && block != lastReport.allocated) {
    to.allocated(block, size);
    lastReport.allocated = block;
  }
  return block;
}

template <const char* Symbol, class... Extras>
[[gnu::noinline]] void reportAndDelete(const HeapHooks& to, void* block, Extras... extras) {
  if (block && block != lastReport.deleting) to.freeing(block, 0);
  lastReport.deleting = block;
  Next<Symbol, void(void*, Extras...)>::call(block, extras...);
  lastReport.deleting = nullptr;
}

template <const char* Symbol, class... Extras>
[[gnu::always_inline]] inline void* forwardNew(size_t size, Extras... extras) {
  if (const HeapHooks* to = hooks()) return newAndReport<Symbol, Extras...>(*to, size, extras...);
  return Next<Symbol, void*(size_t, Extras...)>::call(size, extras...);
}

template <const char* Symbol, class... Extras>
[[gnu::always_inline]] inline void forwardDelete(void* block, Extras... extras) {
  const HeapHooks* to = hooks();
  to ? reportAndDelete<Symbol, Extras...>(*to, block, extras...)
     : Next<Symbol, void(void*, Extras...)>::call(block, extras...);
}

}  // namespace
}  // namespace autoprof::heap

using Alignment = std::align_val_t;
using NoThrow = const std::nothrow_t&;

// NOLINTBEGIN(bugprone-macro-parentheses): these are definitions, not expressions.
// `code` is the operator's two letters in a mangled name.
#define AUTOPROF_DEFINE_NEW(name, code)                                                         \
  AUTOPROF_EXPORT void* operator name(size_t size) {                                            \
    static constexpr char kSymbol[] = "_Z" code "m";                                            \
    return autoprof::heap::forwardNew<kSymbol>(size);                                           \
  }                                                                                             \
  AUTOPROF_EXPORT void* operator name(size_t size, NoThrow tag) noexcept {                      \
    static constexpr char kSymbol[] = "_Z" code "mRKSt9nothrow_t";                              \
    return autoprof::heap::forwardNew<kSymbol, NoThrow>(size, tag);                             \
  }                                                                                             \
  AUTOPROF_EXPORT void* operator name(size_t size, Alignment alignment) {                       \
    static constexpr char kSymbol[] = "_Z" code "mSt11align_val_t";                             \
    return autoprof::heap::forwardNew<kSymbol>(size, alignment);                                \
  }                                                                                             \
  AUTOPROF_EXPORT void* operator name(size_t size, Alignment alignment, NoThrow tag) noexcept { \
    static constexpr char kSymbol[] = "_Z" code "mSt11align_val_tRKSt9nothrow_t";               \
    return autoprof::heap::forwardNew<kSymbol, Alignment, NoThrow>(size, alignment, tag);       \
  }

#define AUTOPROF_DEFINE_DELETE(name, code)                                                     \
  AUTOPROF_EXPORT void operator name(void* block) noexcept {                                   \
    static constexpr char kSymbol[] = "_Z" code "Pv";                                          \
    autoprof::heap::forwardDelete<kSymbol>(block);                                             \
  }                                                                                            \
  AUTOPROF_EXPORT void operator name(void* block, size_t size) noexcept {                      \
    static constexpr char kSymbol[] = "_Z" code "Pvm";                                         \
    autoprof::heap::forwardDelete<kSymbol>(block, size);                                       \
  }                                                                                            \
  AUTOPROF_EXPORT void operator name(void* block, NoThrow tag) noexcept {                      \
    static constexpr char kSymbol[] = "_Z" code "PvRKSt9nothrow_t";                            \
    autoprof::heap::forwardDelete<kSymbol, NoThrow>(block, tag);                               \
  }                                                                                            \
  AUTOPROF_EXPORT void operator name(void* block, Alignment alignment) noexcept {              \
    static constexpr char kSymbol[] = "_Z" code "PvSt11align_val_t";                           \
    autoprof::heap::forwardDelete<kSymbol>(block, alignment);                                  \
  }                                                                                            \
  AUTOPROF_EXPORT void operator name(void* block, size_t size, Alignment alignment) noexcept { \
    static constexpr char kSymbol[] = "_Z" code "PvmSt11align_val_t";                          \
    autoprof::heap::forwardDelete<kSymbol>(block, size, alignment);                            \
  }                                                                                            \
  AUTOPROF_EXPORT void operator name(void* block, Alignment alignment, NoThrow tag) noexcept { \
    static constexpr char kSymbol[] = "_Z" code "PvSt11align_val_tRKSt9nothrow_t";             \
    autoprof::heap::forwardDelete<kSymbol, Alignment, NoThrow>(block, alignment, tag);         \
  }
// NOLINTEND(bugprone-macro-parentheses)

AUTOPROF_DEFINE_NEW(new, "nw")
AUTOPROF_DEFINE_NEW(new[], "na")
AUTOPROF_DEFINE_DELETE(delete, "dl")
AUTOPROF_DEFINE_DELETE(delete[], "da")
