// What this process is and where it runs.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace autoprof {

/// A variable's trimmed value. Empty if it is unset, and always in a set-user-id process.
std::string_view environmentValue(const char* name);

/// As setenv, which may free the list of variables while another thread's getenv walks it.
void setEnvironmentValue(const char* name, const std::string& value);

/// The names of the variables with this prefix.
std::vector<std::string> environmentNames(std::string_view prefix);

std::string programName();
std::string hostName();
uint32_t currentThreadId();

/// The name of a live thread of this process, or empty.
std::string threadName(uint32_t threadId);

/// Whether the main thread has ended, and no other but this one is left.
bool isLastThread();

/// The absolute path of the executable or shared library that holds this address, or empty.
std::string modulePath(const void* address);

/// Runs a shell command with one more argument, and waits for it. The command sees no AUTOPROF_*
/// variable, and its stdout goes to stderr. Returns what went wrong, if anything did.
std::optional<std::string> runCommand(const std::string& command, const std::string& argument);

}  // namespace autoprof
