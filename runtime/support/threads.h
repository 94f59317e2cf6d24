#pragma once

#include <pthread.h>
#include <sched.h>

#include <system_error>
#include <thread>

#include "support/signals.h"

namespace autoprof {

/// Neither takes the core from a step by waking up. A batch thread gets its fair share of it, and
/// an idle one only what no other wants.
enum class Urgency { Batch = SCHED_BATCH, Idle = SCHED_IDLE };

/// Starts a detached thread that none of the host's signals can reach. Returns whether it could.
template <class Body>
bool startBackgroundThread(const char* name, Urgency urgency, Body body) {
  const BlockedSignals blocked;
  try {
    std::thread([=] {
      const sched_param noPriority{};
      pthread_setschedparam(pthread_self(), static_cast<int>(urgency), &noPriority);
      pthread_setname_np(pthread_self(), name);
      // A new thread may have been given its creator's core.
      sched_yield();
      body();
    }).detach();
    return true;
  } catch (const std::system_error&) {
    return false;
  }
}

}  // namespace autoprof
