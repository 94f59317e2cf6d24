// Waiting on a number, with no lock that a signal handler or a fork could find held.
#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <climits>
#include <cstdint>
#include <ctime>

namespace autoprof {

using Futex = std::atomic<uint32_t>;

/// Sleeps until it is woken, unless it holds another value. Returns false if the time has run out.
inline bool waitOn(const Futex& futex, uint32_t value, const timespec* longest = nullptr) {
  return syscall(SYS_futex, &futex, FUTEX_WAIT_PRIVATE, value, longest) == 0 || errno != ETIMEDOUT;
}

inline void wakeAll(const Futex& futex) {
  syscall(SYS_futex, &futex, FUTEX_WAKE_PRIVATE, INT_MAX);
}

}  // namespace autoprof
