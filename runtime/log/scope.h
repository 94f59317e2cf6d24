// The boundary between the host and the runtime.
#pragma once

#include <atomic>
#include <exception>
#include <new>
#include <type_traits>

#include "log/lane.h"
#include "support/errno_guard.h"
#include "support/no_cancel.h"

// They are null unless the program has MemorySanitizer, which would take all that the runtime has
// written for uninitialised, as the runtime is not built with it.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" [[gnu::weak, gnu::visibility("default")]] void
__msan_scoped_disable_interceptor_checks();
extern "C" [[gnu::weak, gnu::visibility("default")]] void __msan_scoped_enable_interceptor_checks();
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace autoprof {

/// The caller's stack pointer at the call of the function that this is inlined into.
[[gnu::always_inline]] inline uintptr_t callerFrame() {
  return reinterpret_cast<uintptr_t>(__builtin_dwarf_cfa());
}

/// For a thread that seems to be inside the runtime. If a call from this frame shows that it left
/// by a longjmp, mends what it was writing and returns true.
bool recoverFromJump(uintptr_t frame) noexcept;

/// Marks this thread as inside the runtime, so that a signal handler's ranges, or those of an
/// instrumented allocator, cannot tear its buffer or wait for a lock that it holds. Scopes nest.
class RuntimeScope {
 public:
  /// With `takesOver`, the thread is marked already, and this scope is the one to end that.
  [[gnu::always_inline]] explicit RuntimeScope(bool takesOver = false) noexcept {
    const uintptr_t frame = callerFrame();
    const bool isNested = threadState.busyBelow != 0 && !takesOver && !recoverFromJump(frame);
    if (isNested) {
      outerBusyBelow_ = threadState.busyBelow;
      outerIsNested_ = threadState.isNested;
    } else {
      threadState.busyBelow = frame;
    }
    threadState.isNested = isNested;
    if (__msan_scoped_disable_interceptor_checks) __msan_scoped_disable_interceptor_checks();
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }
  RuntimeScope(const RuntimeScope&) = delete;
  RuntimeScope& operator=(const RuntimeScope&) = delete;
  ~RuntimeScope() {
    if (__msan_scoped_enable_interceptor_checks) __msan_scoped_enable_interceptor_checks();
    std::atomic_signal_fence(std::memory_order_seq_cst);
    threadState.isNested = outerIsNested_;
    threadState.busyBelow = outerBusyBelow_;
  }

 private:
  ErrnoGuard errnoGuard_;
  uintptr_t outerBusyBelow_ = 0;
  bool outerIsNested_ = false;
};

/// Keeps a signal handler's ranges out of the lane while the hot path is half way through an entry.
class HotPathScope {
 public:
  [[gnu::always_inline]] HotPathScope() {
    // The hot path calls nothing, so only a handler can nest, below the kernel's larger frame.
    constexpr uintptr_t kSmallestSignalFrame = 1024;
    threadState.busyBelow = callerFrame() - kSmallestSignalFrame;
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }
  HotPathScope(const HotPathScope&) = delete;
  HotPathScope& operator=(const HotPathScope&) = delete;
  ~HotPathScope() {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    threadState.busyBelow = 0;
  }
};

/// Whether this thread is in exactly one RuntimeScope, and so may record. If not, the event that it
/// has in hand is counted as lost.
bool mayRecord();

/// For the runtime's own threads, whose ranges are neither recorded nor missed.
void muteThisThread();

/// The same while the user's code is called back on a thread of theirs, with no lock held.
class Muted {
 public:
  Muted();
  Muted(const Muted&) = delete;
  Muted& operator=(const Muted&) = delete;
  ~Muted();

 private:
  bool wasMuted_;
};

/// Says once that the runtime failed. No window opens afterwards.
void standDown(const char* reason) noexcept;
bool hasStoodDown();

/// Lets no exception out. Returns a zero result if the body throws.
template <class Body>
[[gnu::always_inline]] inline std::invoke_result_t<Body> orStandDown(Body&& body) noexcept {
  try {
    return body();
  } catch (const std::bad_alloc&) {
    standDown("out of memory");
  } catch (const std::exception& error) {
    standDown(error.what());
  } catch (...) {
    standDown("unknown exception");
  }
  return std::invoke_result_t<Body>();
}

/// As `guarded`, for a frequent body that reaches no cancellation point outside a CriticalSection.
template <class Body>
[[gnu::always_inline]] inline std::invoke_result_t<Body> guardedBriefly(Body&& body) noexcept {
  const RuntimeScope scope;
  return orStandDown(body);
}

/// For the slow path of a hook, which the plugin may have put into a loop that the host cancels
/// asynchronously. That unwinds from any instruction, and can pass only frames that catch nothing.
/// So the function must not be inlined, and this one makes only calls that cannot throw.
template <auto Function, class... Arguments>
[[gnu::noinline]] auto withCancelDeferred(Arguments... arguments) noexcept {
  // Disabling would not do: glibc still acts on a request whose signal is on its way.
  const auto setType = reinterpret_cast<int (*)(int, int*) noexcept>(pthread_setcanceltype);
  int type = PTHREAD_CANCEL_DEFERRED;
  setType(PTHREAD_CANCEL_DEFERRED, &type);
  // It is kept with the thread, so that the next call mends what a longjmp leaves.
  threadState.cancelsAsynchronously |= type != PTHREAD_CANCEL_DEFERRED;
  const auto result = Function(arguments...);
  const bool isOutermost = type != PTHREAD_CANCEL_DEFERRED || threadState.busyBelow == 0;
  if (threadState.cancelsAsynchronously && isOutermost) {
    threadState.cancelsAsynchronously = false;
    setType(PTHREAD_CANCEL_ASYNCHRONOUS, nullptr);
  }
  return result;
}

/// Runs an entry point's body in a RuntimeScope, and lets no exception out.
/// Returns a zero result if the body throws.
template <class Body>
[[gnu::always_inline]] inline std::invoke_result_t<Body> guarded(Body&& body) noexcept {
  const NoCancel noCancel;
  return guardedBriefly(body);
}

}  // namespace autoprof
