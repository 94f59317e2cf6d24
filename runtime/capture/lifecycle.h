// Start-up, fork and exit.
#pragma once

namespace autoprof {

/// Makes exit save the open windows before it destroys the static objects that exist now.
void finishBeforeCurrentStaticsDie();

}  // namespace autoprof
