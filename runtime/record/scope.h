// The boundary between the host and the runtime.
#pragma once

#include <exception>
#include <type_traits>

#include "support/errno_guard.h"

namespace autoprof {

/// Marks this thread as inside the runtime, so that a signal handler's ranges, or those of an
/// instrumented allocator, cannot tear its buffer or wait for a lock that it holds. Scopes nest.
class RuntimeScope {
 public:
  RuntimeScope() noexcept;
  RuntimeScope(const RuntimeScope&) = delete;
  RuntimeScope& operator=(const RuntimeScope&) = delete;
  ~RuntimeScope();

  /// Whether the thread was inside already. Recording is then not safe.
  bool reentered() const { return reentered_; }

 private:
  ErrnoGuard errnoGuard_;
  bool reentered_;
};

/// Whether this thread is in exactly one RuntimeScope, and so may record. If not, the event that it
/// has in hand is counted as lost.
bool mayRecord();

/// For the runtime's own threads, whose ranges are neither recorded nor missed.
void muteThisThread();

/// Whether the code that this RuntimeScope interrupted may hold one of the runtime's locks.
bool interruptedLockHolder();

/// Says once that the runtime failed. No window opens afterwards.
void standDown(const char* reason) noexcept;
bool hasStoodDown();

/// Runs an entry point's body in a RuntimeScope, and lets no exception out.
/// Returns a zero result if the body throws.
template <class Body>
std::invoke_result_t<Body> guarded(Body&& body) noexcept {
  const RuntimeScope scope;
  try {
    return body();
  } catch (const std::exception& error) {
    standDown(error.what());
  } catch (...) {
    standDown("unknown exception");
  }
  return std::invoke_result_t<Body>();
}

}  // namespace autoprof
