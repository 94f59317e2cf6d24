// `autoprof run` warns if its program ends without having loaded the runtime.
#include "support/environment.h"
#include "support/errno_guard.h"
#include "support/no_cancel.h"
#include "support/watcher_address.h"

namespace autoprof {
namespace {

[[gnu::constructor]] void announce() {
  const std::string_view name = environmentValue(kWatcherVariable);
  if (name.empty()) return;
  const ErrnoGuard errnoGuard;
  const NoCancel noCancel;
  WatcherAddress(name).notify();
}

}  // namespace
}  // namespace autoprof
