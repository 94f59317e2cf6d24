// What this process is and where it runs.
#pragma once

#include <cstdint>
#include <string>

namespace autoprof {

std::string programName();
std::string hostName();
uint32_t currentThreadId();

/// The name of a live thread of this process, or empty.
std::string threadName(uint32_t threadId);

/// Whether the main thread has ended, and no other but this one is left.
bool isLastThread();

/// Whether this process was made by fork and has not called exec since.
bool isForkedWithoutExec();

}  // namespace autoprof
