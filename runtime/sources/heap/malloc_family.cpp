#include <cerrno>
#include <cstddef>
#include <cstdint>

#include "sources/heap/interposer.h"

namespace autoprof::heap {

std::atomic<const HeapHooks*> connectedHooks{nullptr};
__thread LastReport lastReport __attribute__((tls_model("initial-exec")));
__thread Asked asked __attribute__((tls_model("initial-exec")));

namespace {

constexpr char kMalloc[] = "malloc";
constexpr char kCalloc[] = "calloc";
constexpr char kRealloc[] = "realloc";
constexpr char kFree[] = "free";
constexpr char kAlignedAlloc[] = "aligned_alloc";
constexpr char kMemalign[] = "memalign";
constexpr char kPosixMemalign[] = "posix_memalign";
constexpr char kValloc[] = "valloc";
constexpr char kPvalloc[] = "pvalloc";
constexpr char kDlclose[] = "dlclose";

using NextFree = Next<kFree, void(void*)>;
using NextRealloc = Next<kRealloc, void*(void*, size_t)>;
using NextPosixMemalign = Next<kPosixMemalign, int(void**, size_t, size_t)>;
using NextDlclose = Next<kDlclose, int(void*)>;

size_t product(size_t count, size_t size) {
  size_t bytes = 0;
  return __builtin_mul_overflow(count, size, &bytes) ? SIZE_MAX : bytes;
}

void report(const HeapHooks& to, const void* block, size_t size, bool ranOut) {
  if (size - asked.size <= asked.rounding) size = asked.size;
  if (block) {
    to.allocated(block, size);
    lastReport.allocated = block;
  } else if (ranOut && size > 0) {
    to.failed(size);
    lastReport.failed = true;
  }
}

// Kept out of line, so that an idle call is one test and one jump.
template <const char* Symbol, class... Sizes>
[[gnu::noinline]] void* allocateAndReport(const HeapHooks& to, size_t size, Sizes... arguments) {
  void* block = Next<Symbol, void*(Sizes...)>::call(arguments...);
  report(to, block, size, !block && errno != EINVAL);
  return block;
}

template <const char* Symbol, class... Sizes>
[[gnu::always_inline]] inline void* allocate(size_t size, Sizes... arguments) {
  if (const HeapHooks* to = hooks()) return allocateAndReport<Symbol>(*to, size, arguments...);
  return Next<Symbol, void*(Sizes...)>::call(arguments...);
}

[[gnu::noinline]] void reportAndFree(const HeapHooks& to, void* block) {
  if (block && block != lastReport.deleting) to.freeing(block, 0);
  NextFree::call(block);
}

[[gnu::noinline]] void* reallocateAndReport(const HeapHooks& to, void* block, size_t size) {
  const uint64_t before = to.now();
  void* moved = NextRealloc::call(block, size);
  if (block && (moved || size == 0)) to.freeing(block, before);
  report(to, moved, size, true);
  return moved;
}

}  // namespace
}  // namespace autoprof::heap

using namespace autoprof::heap;

// NOLINTBEGIN(readability-identifier-naming): the C library's names.
extern "C" {

void autoprof_heap_start_v1() {
  Next<kMalloc, void*(size_t)>::lookUp();
  Next<kCalloc, void*(size_t, size_t)>::lookUp();
  NextRealloc::lookUp();
  NextFree::lookUp();
}

void autoprof_heap_connect_v1(const autoprof::HeapHooks* hooks) {
  connectedHooks = hooks;
}

AUTOPROF_EXPORT void* malloc(size_t size) noexcept {
  return allocate<kMalloc>(size, size);
}

AUTOPROF_EXPORT void* calloc(size_t count, size_t size) noexcept {
  return allocate<kCalloc>(product(count, size), count, size);
}

AUTOPROF_EXPORT void* aligned_alloc(size_t alignment, size_t size) noexcept {
  return allocate<kAlignedAlloc>(size, alignment, size);
}

AUTOPROF_EXPORT void* memalign(size_t alignment, size_t size) noexcept {
  return allocate<kMemalign>(size, alignment, size);
}

AUTOPROF_EXPORT void* valloc(size_t size) noexcept {
  return allocate<kValloc>(size, size);
}

AUTOPROF_EXPORT void* pvalloc(size_t size) noexcept {
  return allocate<kPvalloc>(size, size);
}

AUTOPROF_EXPORT int posix_memalign(void** block, size_t alignment, size_t size) noexcept {
  const int error = NextPosixMemalign::call(block, alignment, size);
  if (const auto* to = hooks()) report(*to, error == 0 ? *block : nullptr, size, error == ENOMEM);
  return error;
}

// glibc's reallocarray calls this one.
AUTOPROF_EXPORT void* realloc(void* block, size_t size) noexcept {
  const auto* to = hooks();
  return to ? reallocateAndReport(*to, block, size) : NextRealloc::call(block, size);
}

AUTOPROF_EXPORT void free(void* block) noexcept {
  const auto* to = hooks();
  to ? reportAndFree(*to, block) : NextFree::call(block);
}

AUTOPROF_EXPORT int dlclose(void* library) noexcept {
  if (const auto* to = hooks()) to->unloading();
  return NextDlclose::call(library);
}
}
// NOLINTEND(readability-identifier-naming)
