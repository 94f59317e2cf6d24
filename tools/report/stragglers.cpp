#include "report/stragglers.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <optional>
#include <utility>

#include "report/series.h"

namespace autoprof {
namespace {

using Cost = RankCosts::Cost;
using Kind = RankCosts::Kind;

// Shares of a step.
constexpr double kNegligible = 0.001;
constexpr double kSmallestImbalance = 0.01;
constexpr double kClearExcess = 0.10;
constexpr double kSmallestExcess = 0.05;
// Shares of a range's usual time. Kernels are steadier than threads, which share cores and caches.
constexpr double kSmallestCpuRise = 0.15;
constexpr double kSmallestGpuRise = 0.05;

/// Being disturbed only ever adds time, so a rank must be slow in nearly its best steps too.
Spread strictSpreadOf(std::vector<Nanos> times) {
  Spread spread = spreadOf(times);
  const auto low = times.begin() + static_cast<ptrdiff_t>((times.size() - 1) / 8);
  std::nth_element(times.begin(), low, times.end());
  spread.low = *low;
  return spread;
}

/// One figure of all ranks, in order, so that the median of all but one takes no search.
class Ranking {
 public:
  template <class Figure>
  Ranking(size_t ranks, Figure figure) : places_(ranks) {
    for (size_t rank = 0; rank < ranks; ++rank) sorted_.emplace_back(figure(rank), rank);
    std::sort(sorted_.begin(), sorted_.end());
    for (size_t place = 0; place < ranks; ++place) places_[sorted_[place].second] = place;
  }

  size_t rankAt(size_t place) const { return sorted_[place].second; }
  size_t typicalOther(size_t rank) const { return middleWithout(rank).second; }
  Nanos ofOthers(size_t rank) const { return middleWithout(rank).first; }
  Nanos excessOf(size_t rank) const { return sorted_[places_[rank]].first - ofOthers(rank); }

 private:
  const std::pair<Nanos, size_t>& middleWithout(size_t rank) const {
    const size_t middle = (sorted_.size() - 2) / 2;
    return sorted_[middle + (places_[rank] <= middle)];
  }

  std::vector<std::pair<Nanos, size_t>> sorted_;
  std::vector<size_t> places_;
};

/// Whether the two calls differ in length because they began apart, rather than ended apart.
bool endTogether(const Cost& a, const Cost& b) {
  return a.count == b.count &&
         2 * std::abs(a.meanEnd - b.meanEnd) < std::abs(a.meanCall - b.meanCall);
}

/// What one rank takes more than the others, or less, in some ranges.
struct Excess {
  std::string_view worstName;
  Nanos worst = 0;
  Nanos worstUsual = 0;
  Nanos sum = 0;
  Nanos beyondNoise = 0;

  /// A range that is too noisy to count against a rank may still be what makes it slow.
  void suspect(std::string_view name, Nanos excess, Nanos usual) {
    if (excess > worst) *this = {name, excess, usual, sum, beyondNoise};
  }
  void add(std::string_view name, Nanos excess, Nanos usual) {
    suspect(name, excess, usual);
    sum += excess;
  }
};

struct Evidence {
  Excess cpu;
  /// What may be a wait, and counts only if the rank waits less elsewhere or has longer steps: self
  /// time in a range whose total is as on other ranks, a range that they call more or less often,
  /// and one that ends together with theirs by another host's clock.
  Excess cpuOrWait;
  Excess launched;
  Excess kernels;
  Excess shorterWaits;
  Excess shorterKernels;
};

class RankComparison {
 public:
  explicit RankComparison(const std::vector<const RankCosts*>& ranks)
      : ranks_(ranks),
        steps_(ranks.size(), [&](size_t rank) { return ranks[rank]->step; }),
        communication_(ranks.size(), [&](size_t rank) { return ranks[rank]->gpuCommunication; }),
        evidence_(ranks.size()) {
    std::map<std::pair<std::string_view, Kind>, std::vector<std::pair<size_t, const Cost*>>> rows;
    for (size_t rank = 0; rank < ranks.size(); ++rank) {
      for (const Cost& cost : ranks[rank]->costs)
        rows[{cost.name, cost.kind}].emplace_back(rank, &cost);
    }
    for (const auto& [key, present] : rows) {
      const Cost absent{key.first, key.second, present.front().second->purpose, {}};
      std::vector<const Cost*> row(ranks.size(), &absent);
      for (const auto& [rank, cost] : present) row[rank] = cost;
      compare(row);
    }
  }

  std::vector<Imbalance> takeImbalances() { return std::move(imbalances_); }

  std::optional<Straggler> judge(size_t rank) const {
    const Evidence& evidence = evidence_[rank];
    const RankCosts& costs = *ranks_[rank];
    const Nanos step = steps_.ofOthers(rank);
    const Nanos longerSteps = std::max<Nanos>(steps_.excessOf(rank), 0);

    Excess cpu = evidence.cpu;
    const Excess& unsure = evidence.cpuOrWait;
    if (unsure.sum > 0 && 2 * (evidence.shorterWaits.sum + longerSteps - cpu.sum) >= unsure.sum) {
      cpu.suspect(unsure.worstName, unsure.worst, unsure.worstUsual);
      cpu.sum += unsure.sum;
      cpu.beyondNoise += unsure.beyondNoise;
    }
    // A host that keeps ahead of its GPU holds up nobody.
    const bool isHidden = costs.usesGpu && 2 * costs.gpuWaitsForHost < cpu.sum;
    const bool onCpu = !isHidden && ratio(cpu.sum, step) >= kClearExcess &&
                       ratio(cpu.beyondNoise, step) >= kSmallestExcess;

    const Excess& gpu = evidence.kernels;
    // Ranks may run different kernels for the same work.
    const Nanos netGpu = gpu.sum - evidence.shorterKernels.sum;
    const bool othersWait = 2 * (longerSteps - communication_.excessOf(rank)) >= netGpu;
    const bool onGpu = ratio(netGpu, step) >= (othersWait ? kSmallestExcess : kClearExcess) &&
                       2 * gpu.beyondNoise >= netGpu;
    if (!onCpu && !onGpu) return std::nullopt;

    const bool blamesGpu = onGpu && (!onCpu || 2 * netGpu > cpu.sum);
    const Excess& launched = evidence.launched.sum > 0 ? evidence.launched : gpu;
    const Excess& blamed = blamesGpu ? launched : cpu;
    const Nanos all = std::max(blamesGpu ? netGpu : cpu.sum, blamed.worst);
    const Excess& waits = evidence.shorterWaits;
    return Straggler{costs.rank,
                     std::string(blamed.worstName),
                     std::string(blamesGpu ? gpu.worstName : ""),
                     blamed.worst,
                     blamed.worstUsual,
                     all,
                     std::string(4 * waits.worst >= all ? waits.worstName : "")};
  }

 private:
  void compare(const std::vector<const Cost*>& row) {
    const Ranking medians(row.size(), [&](size_t rank) { return row[rank]->self.median; });
    const Ranking highs(row.size(), [&](size_t rank) { return row[rank]->self.high; });
    for (size_t rank = 0; rank < row.size(); ++rank) {
      const Nanos high = std::max(highs.ofOthers(rank), partOf(ranks_[rank]->step, kNegligible));
      const size_t other = medians.typicalOther(rank);
      weigh(*row[rank], *row[other], high, ranks_[rank]->host == ranks_[other]->host,
            evidence_[rank]);
    }

    const auto timeAt = [&](size_t place) { return row[medians.rankAt(place)]->self.median; };
    const size_t last = row.size() - 1;
    if (row[0]->kind == Kind::Launched ||
        ratio(timeAt(last) - timeAt(0), steps_.ofOthers(0)) < kSmallestImbalance)
      return;
    imbalances_.push_back({std::string(row[0]->name), timeAt(0),
                           (timeAt(last / 2) + timeAt((last + 1) / 2)) / 2, timeAt(last),
                           ranks_[medians.rankAt(0)]->rank, ranks_[medians.rankAt(last)]->rank});
  }

  void weigh(const Cost& own, const Cost& other, Nanos othersHigh, bool sharesClock,
             Evidence& evidence) const {
    const Nanos usual = other.self.median;
    const Nanos excess = own.self.median - usual;
    const bool isCpu = own.kind == Kind::Cpu;
    const bool movesTotal = 2 * std::abs(own.total - other.total) >= std::abs(excess);
    const bool looksLikeWait = isCpu && movesTotal && endTogether(own, other);
    // Of two ranks, either may be the odd one, so a hint in the name must decide.
    const bool isWait = waitsForOthers(own.purpose) ||
                        (own.purpose == Purpose::Wait && ranks_.size() == 2) ||
                        (looksLikeWait && (sharesClock || excess < 0));
    if (isWait) {
      if (excess < 0) evidence.shorterWaits.add(own.name, -excess, usual);
      return;
    }
    if (own.kind == Kind::Kernel && -excess > partOf(usual, kSmallestGpuRise))
      evidence.shorterKernels.add(own.name, -excess, usual);

    if (excess <= partOf(usual, isCpu ? kSmallestCpuRise : kSmallestGpuRise)) return;
    const bool endsLater = movesTotal && own.count == other.count && !looksLikeWait;
    Excess& onCpu = endsLater ? evidence.cpu : evidence.cpuOrWait;
    Excess& onGpu = own.kind == Kind::Kernel ? evidence.kernels : evidence.launched;
    Excess& found = isCpu ? onCpu : onGpu;
    found.suspect(own.name, excess, usual);
    const Nanos certain = std::min(own.self.low - othersHigh, excess);
    if (2 * certain < excess) return;
    found.sum += excess;
    found.beyondNoise += certain;
  }

  const std::vector<const RankCosts*>& ranks_;
  Ranking steps_;
  Ranking communication_;
  std::vector<Evidence> evidence_;
  std::vector<Imbalance> imbalances_;
};

}  // namespace

RankCosts measureCosts(const Process& process, StringPool& names) {
  const Clues& clues = process.detail->clues;
  const auto steps = static_cast<Nanos>(std::max<size_t>(process.steps.size(), 1));
  const auto gaps = std::max<Nanos>(steps - static_cast<Nanos>(process.files.size()), 1);
  RankCosts rank;
  rank.rank = process.info.rank;
  rank.host = names.keep(process.info.host);
  rank.step = process.stepTime.median + clues.betweenSteps / gaps;
  rank.gpuCommunication = process.gpu.communication / steps;
  rank.gpuWaitsForHost = (clues.shortGaps + clues.longGaps) / steps;
  rank.usesGpu = clues.launches > static_cast<uint64_t>(steps);

  std::vector<Cost> negligible;
  const auto keep = [&](const Cost& cost) {
    if (cost.self.high > partOf(rank.step, kNegligible)) {
      rank.costs.push_back(cost);
    } else if (cost.kind == Kind::Cpu) {
      negligible.push_back(cost);
    }
  };
  StepSeries(process.detail->profile).forEach([&](const Series& series) {
    if (series.isGpuWork) {
      const Purpose purpose = isCollectiveKernel(series.name) ? Purpose::Collective : Purpose::Work;
      keep({series.name, Kind::Kernel, purpose, spreadOf(series.gpuSelf)});
      return;
    }
    const Purpose purpose = purposeOf(series.name, series.category);
    if (purpose != Purpose::Collective)
      keep({series.name, Kind::Launched, Purpose::Work, spreadOf(series.gpuSelf)});
    const Clues::Range& calls = clues.of(series.name);
    if (!calls.drives) return;
    keep({series.name, Kind::Cpu, purpose, strictSpreadOf(series.cpuSelf),
          spreadOf(series.cpuTotal).median, calls.total / static_cast<Nanos>(calls.count),
          static_cast<Nanos>(calls.endSum / calls.count), calls.count});
  });
  // The straggler passes a wait in no time, and yet its end is needed. Waits are called seldom.
  constexpr size_t kMostNegligible = 256;
  std::stable_sort(negligible.begin(), negligible.end(),
                   [](const Cost& a, const Cost& b) { return a.count < b.count; });
  negligible.resize(std::min(negligible.size(), kMostNegligible));
  rank.costs.insert(rank.costs.end(), negligible.begin(), negligible.end());
  rank.costs.shrink_to_fit();
  for (Cost& cost : rank.costs) cost.name = names.keep(cost.name);
  return rank;
}

void compareRanks(const std::vector<const RankCosts*>& ranks, Job& job) {
  if (ranks.size() < 2) return;
  RankComparison comparison(ranks);
  std::vector<Straggler>& stragglers = job.stragglers;
  for (size_t rank = 0; rank < ranks.size(); ++rank) {
    if (auto straggler = comparison.judge(rank)) stragglers.push_back(std::move(*straggler));
  }
  std::stable_sort(stragglers.begin(), stragglers.end(), [](const auto& a, const auto& b) {
    return a.excessOfAllRanges > b.excessOfAllRanges;
  });
  job.imbalances = comparison.takeImbalances();
  std::stable_sort(job.imbalances.begin(), job.imbalances.end(), [](const auto& a, const auto& b) {
    return a.most - a.least > b.most - b.least;
  });
}

}  // namespace autoprof
