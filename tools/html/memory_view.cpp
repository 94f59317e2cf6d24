#include "html/memory_view.h"

#include "report/memory_tables.h"
#include "support/format.h"

namespace autoprof {
namespace {

constexpr size_t kMostPoints = 400;
constexpr size_t kMostHolders = 100;

/// Returns the total growth after each step, or after evenly spaced steps if there are many.
std::vector<std::pair<size_t, int64_t>> growthCurve(const std::vector<int64_t>& growth) {
  const size_t stride = growth.size() / kMostPoints + 1;
  std::vector<std::pair<size_t, int64_t>> curve{{0, 0}};
  int64_t sum = 0;
  for (size_t steps = 1; steps <= growth.size(); ++steps) {
    sum += growth[steps - 1];
    if (steps % stride == 0 || steps == growth.size()) curve.emplace_back(steps, sum);
  }
  return curve;
}

/// The largest holders of the peak, and then the rest, so that they add up to it.
std::vector<std::pair<std::string, int64_t>> holdersOf(const SpaceUse& use) {
  auto rows = holdersOfPeak(use);
  for (; rows.size() > kMostHolders; rows.pop_back()) {
    rows[kMostHolders - 1].first = "(smaller holders)";
    rows[kMostHolders - 1].second += rows.back().second;
  }
  return rows;
}

}  // namespace

void writeMemoryView(PageData& page, const MemoryUse& memory, Nanos start, size_t mostSpaces,
                     Thinned& thinned) {
  std::vector<Space> spaces;
  for (const auto& [space, use] : memory) spaces.push_back(space);
  if (spaces.size() > mostSpaces) {
    thinned["memory"] = format("The first {} of {} devices are here.", mostSpaces, spaces.size());
    spaces.resize(mostSpaces);
  }
  page.objects("memory", spaces, [&](Space space) {
    const SpaceUse& use = memory.at(space);
    page.member("name", spaceName(space));
    page.member("hasTotals", use.hasTotals);
    page.member("atStart", use.atStart);
    page.member("atEnd", use.atEnd);
    page.member("peak", use.peak);
    page.member("peakIn", page.indexOf(use.peakIn));
    page.array("holders", holdersOf(use), [&](const auto& holder) {
      page.tuple(page.indexOf(page.keep(holder.first)), holder.second);
    });
    page.array("curve", use.curve, [&](const SpaceUse::Point& point) {
      page.tuple(point.time - start, point.allocated, point.reserved);
    });
    page.array("growth", growthCurve(use.growth),
               [&](const auto& point) { page.tuple(point.first, point.second, 0); });
  });
}

}  // namespace autoprof
