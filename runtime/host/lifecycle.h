// Start-up, fork and exit.
#pragma once

namespace autoprof {

/// Makes exit save the open windows before it destroys the static objects that exist now.
void finishBeforeCurrentStaticsDie();

/// For a call from one of the host's fork handlers that runs in the child before the runtime's.
void restartIfForked();

}  // namespace autoprof
