// The runtime's only way to stderr. Each message is one write, and leaves errno alone.
#pragma once

#include <string_view>

namespace autoprof {

/// For start-up. If stderr is closed, nothing is ever printed: the host's next file gets its
/// number.
void checkStandardError();

/// Prints "autoprof: <message>".
void say(std::string_view message);

/// As `say`, unless the same message was said this way before.
void sayOnce(std::string_view message);

/// Prints text as it is.
void printText(std::string_view text);

/// The columns of the terminal on stderr, or 0 if there is none.
int terminalWidth();

}  // namespace autoprof
