// The table of every fixed name that the process has recorded. Entries are never removed.
// Nothing here uses malloc, so a signal handler may add to it.
#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>

#include "autoprof/abi.h"
#include "trace/log_entries.h"

namespace autoprof {

/// Each string is followed by a NUL.
struct Site {
  std::string_view name;
  std::string_view file;
  std::string_view rules;
  uint32_t line = 0;
  SiteId id = 0;  ///< from 1, without gaps
  /// The forwarder's handle for the name, once it has one.
  mutable std::atomic<void*> registeredName{nullptr};
  const Site* nextInBucket = nullptr;
};

/// Copies the strings on first use: the library that owns them may be unloaded before the trace is
/// written. When the table is full, these return one shared site that says so.
/// Call them inside a RuntimeScope.
const Site& resolveSite(autoprof_site& site);
const Site& siteNamed(std::string_view name);
/// As `name[label]`, at the same place.
const Site& siteWithLabel(const Site& site, std::string_view label);

const Site& siteById(SiteId id);
SiteText textOfSite(SiteId id);
/// The highest id so far.
SiteId lastSiteId();

void lockSitesForFork();
void unlockSitesAfterFork();

}  // namespace autoprof
