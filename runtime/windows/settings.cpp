#include "windows/settings.h"

#include <algorithm>

#include "support/format.h"
#include "support/text.h"

namespace autoprof {

std::optional<std::string> Settings::whyLeftOut() const {
  if (!options.onlyWorkers.empty() && !matchesAnyGlob(options.onlyWorkers, options.worker)) {
    return format(
        "only_workers={} does not match this worker, {}; to record it, write "
        "AUTOPROF_ONLY_WORKERS={}",
        quote(options.texts.at("only_workers")), quote(options.worker), quote(options.worker));
  }
  const auto holdsRank = [&](const auto& span) {
    return rank.index >= span.first && rank.index <= span.second;
  };
  const auto& ranks = options.onlyRanks;
  if (!ranks.empty() && std::none_of(ranks.begin(), ranks.end(), holdsRank)) {
    return format(
        "only_ranks={} leaves out this rank, {} of {}; to record it, write "
        R"(AUTOPROF_ONLY_RANKS="{}")",
        quote(options.texts.at("only_ranks")), rank.index, rank.worldSize, rank.index);
  }
  return std::nullopt;
}

}  // namespace autoprof
