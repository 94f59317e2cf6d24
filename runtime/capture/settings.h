#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "options/options.h"
#include "support/launcher.h"

namespace autoprof {

/// All that the user has said about this process, at one moment. Shared, and never changed.
struct Settings {
  Options options;
  Rank rank;
  /// From the API, where values may hold any text.
  std::map<std::string, std::string> metadata;
  std::function<void(const std::string& tracePath)> traceReady;

  /// Why `only_ranks` or `only_workers` leaves this process out, if one does.
  std::optional<std::string> whyLeftOut() const;
};

}  // namespace autoprof
