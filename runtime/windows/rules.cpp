#include "windows/rules.h"

#include "log/sites.h"
#include "support/text.h"
#include "system/abandon.h"

namespace autoprof {

std::vector<std::string> Rules::declare(std::string_view lines) {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> kinds;
  for (const std::string_view rule : splitList(lines, '\n')) {
    const bool isNew = declared_.emplace(rule).second;
    if (isNew && startsWith(rule, "step-end="))
      kinds.emplace_back(rule.substr(rule.rfind('=') + 1));
  }
  return kinds;
}

std::vector<std::string> Rules::unused() const {
  std::unique_lock lock(mutex_);
  auto rules = declared_;
  lock.unlock();
  for (SiteId id = 1; id <= lastSiteId() && !rules.empty(); ++id) {
    for (const std::string_view rule : splitList(siteById(id).rules, '\n')) {
      if (const auto used = rules.find(rule); used != rules.end()) rules.erase(used);
    }
  }
  return {rules.begin(), rules.end()};
}

void Rules::resetInChild() {
  if (mutex_.resetInChild()) abandonInPlace(declared_);
}

}  // namespace autoprof
