#pragma once

#include <optional>
#include <string>

namespace autoprof {

/// Runs a shell command with one more argument, and waits for it. The command sees no AUTOPROF_*
/// variable, and its stdout goes to stderr. The host gets no SIGCHLD for it, and its `wait` never
/// returns it. Returns what went wrong, if anything did.
std::optional<std::string> runShellCommand(const std::string& command, const std::string& argument);

/// Async-signal-safe.
bool isRunningShellCommand();

}  // namespace autoprof
