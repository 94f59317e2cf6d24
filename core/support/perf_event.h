// The kernel's performance events, which the runtime samples with and `doctor` tries.
#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <string>

#include "support/descriptor.h"

namespace autoprof {

/// An event that counts only outside the kernel, and so needs the least permission.
perf_event_attr userCodeEvent(uint32_t type, uint64_t config);

/// `cpu` is -1 for all, and `threadId` 0 for this thread. On failure it is empty, and sets errno.
/// It does not ask unless that is safe.
Descriptor openPerfEvent(const perf_event_attr& attributes, uint32_t threadId, int cpu,
                         int leader = -1);

/// The cause of that error, and the way out.
std::string explainPerfRefusal(int error);

/// False if a seccomp filter might end the process for asking. If there is a filter at the first
/// call, a child tries. One that is added later counts as fatal, as it may forbid a child too.
bool isPerfEventSafe();

}  // namespace autoprof
