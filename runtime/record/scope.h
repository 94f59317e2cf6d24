// The boundary between the host and the runtime.
#pragma once

#include <exception>
#include <type_traits>

#include "support/errno_guard.h"
#include "support/no_cancel.h"

namespace autoprof {

/// Marks this thread as inside the runtime, so that a signal handler's ranges, or those of an
/// instrumented allocator, cannot tear its buffer or wait for a lock that it holds. Scopes nest.
class RuntimeScope {
 public:
  RuntimeScope() noexcept;
  RuntimeScope(const RuntimeScope&) = delete;
  RuntimeScope& operator=(const RuntimeScope&) = delete;
  ~RuntimeScope();

 private:
  ErrnoGuard errnoGuard_;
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

/// Whether the code that this RuntimeScope interrupted may hold one of the runtime's locks.
bool interruptedLockHolder();

/// Says once that the runtime failed. No window opens afterwards.
void standDown(const char* reason) noexcept;
bool hasStoodDown();

/// As `guarded`, for a frequent body that reaches no cancellation point.
template <class Body>
std::invoke_result_t<Body> guardedBriefly(Body&& body) noexcept {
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

/// Runs an entry point's body in a RuntimeScope, and lets no exception out.
/// Returns a zero result if the body throws.
template <class Body>
std::invoke_result_t<Body> guarded(Body&& body) noexcept {
  const NoCancel noCancel;
  return guardedBriefly(body);
}

}  // namespace autoprof
